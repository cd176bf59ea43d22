# What a target needs from Debian. A target that installs builds in a second make, so that no
# compiler starts before its headers are there.

JOBS ?= $(shell nproc)
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

.PHONY: deps
deps:
	@mk/packages install build run

# A plain `make` installs nothing, but says what is missing before the compiler does.
$(call objects,lib): | $(BUILD)/packages-checked
$(BUILD)/packages-checked:
	@mk/packages check build
	@mkdir -p $(@D) && touch $@
