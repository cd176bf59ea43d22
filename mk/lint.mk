# `make lint` checks everything; `make tidy F='lib/buf.c ui/ctl/*.c'` runs clang-tidy on some files.

SOURCE_DIRS := $(wildcard lib policy supervisor worker netproxy ui regress)
named = $(sort $(shell find $(SOURCE_DIRS) -name '$1'))
C_SOURCES = $(call named,*.c) $(call named,*.cc)
C_HEADERS = $(call named,*.h)
SHELL_SCRIPTS = $(sort $(call named,*.sh) $(shell grep -rlE '^.!/bin/(ba)?sh$$' .ci mk regress))
LINTS := lint-format lint-shell lint-python lint-manual lint-structure lint-tidy

.PHONY: lint tidy $(LINTS)
lint:
	@mk/packages install build lint
	@$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync $(LINTS)

tidy:
	@$(MAKE) --no-print-directory --keep-going $(patsubst %,$(BUILD)/tidy/%.ok,$(wildcard $(F)))

lint-format:
	@clang-format --dry-run --Werror $(C_SOURCES) $(C_HEADERS)

lint-shell:
	@shellcheck --shell=sh $(SHELL_SCRIPTS)

lint-python:
	@flake8 $(call named,*.py)

lint-manual:
	@mandoc -Tlint -Wwarning $(wildcard docs/*.[1-8]) $^

lint-structure: $(BUILD)/bin/kigi
	@mk/check-structure $<

lint-tidy: $(patsubst %,$(BUILD)/tidy/%.ok,$(C_SOURCES))

$(BUILD)/tidy/%.ok: % .clang-tidy $(C_HEADERS) $(wildcard lib/protocol/*.def)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(if $(filter %.cc,$<),-std=c++17,-std=c11) $(SOURCE_FLAGS) \
	    -fno-caret-diagnostics
	@touch $@
