# `make` builds the programs into $(BUILD). The other targets are in mk/.
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
PYTHON ?= python3

# Targets that do much work use every core, unless -j says otherwise.
PARALLEL_MAKE = $(MAKE) --no-print-directory --output-sync=target \
	$(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

include mk/build.mk
include $(filter-out mk/build.mk,$(wildcard mk/*.mk))
