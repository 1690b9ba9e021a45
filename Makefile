# `make` builds the programs into $(BUILD). The other targets are in mk/.
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

include mk/build.mk
include $(filter-out mk/build.mk,$(wildcard mk/*.mk))
