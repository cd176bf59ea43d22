# `make soak` runs at full size the tests of which `make test` runs a sample. SEED picks the moments.

MOMENTS ?= 200
CALLS ?= 10000
SEED ?= 1

.PHONY: soak
soak:
	@TEST_VARIABLES='MOMENTS=$(MOMENTS) CALLS=$(CALLS) SEED=$(SEED)' \
	    $(MAKE) --no-print-directory test T='$(or $(T),cmdline/fault_test cmdline/leak_test)'
