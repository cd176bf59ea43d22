# make, make run, make test, make install: see README.md. The other targets are in mk/.

BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

include mk/programs.mk
include $(filter-out mk/programs.mk,$(wildcard mk/*.mk))

.PHONY: clean
clean:
	rm -rf $(BUILD)
