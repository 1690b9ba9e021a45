# `make` builds the programs into $(BUILD). `make help` lists the other targets, which are in mk/.
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
PYTHON ?= python3

# Targets that do much work use every core, unless -j says otherwise.
PARALLEL_MAKE = $(MAKE) --no-print-directory --output-sync=target \
	$(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
INSTALL_PACKAGES := scripts/install_packages.sh

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:

include mk/build.mk
include $(filter-out mk/build.mk,$(sort $(wildcard mk/*.mk)))

.PHONY: help
help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' $(filter Makefile mk/%,$(MAKEFILE_LIST)) | \
		awk -F '\t' '{ printf "make %-15s %s\n", $$1, $$2 }'
