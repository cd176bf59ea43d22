# Tests: regress/unit/*_test.c, regress/cmdline/*_test.sh and regress/interop/*_test.sh.
# `make test T='cmdline/edit_test unit/frame_test:round_trip'` runs some of them.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard regress/unit/*_test.c))
STAND_INS := $(patsubst %.c,$(BUILD)/%,$(wildcard regress/standin/*.c))
SCRIPT_TESTS := $(patsubst %.sh,$(BUILD)/%,$(wildcard regress/*/*_test.sh))

# Loading the sanitizers' shared libraries is over a quarter of what it costs to start a process.
ifdef SANITIZE
LDFLAGS += -static-libasan -static-libubsan -static-libgcc
$(BUILD)/obj/lib/role.o: CPPFLAGS += -include regress/no_leak_check.h
endif

# A C test or stand-in named PROGRAM_* can call that program's functions, apart from main().
program_of = $(firstword $(subst _, ,$(notdir $1)))
parts_of = $(filter-out %/main.o,$(call objects,$($(call program_of,$1)_DIRS)))

.SECONDEXPANSION:
$(UNIT_TESTS) $(STAND_INS): $(BUILD)/%: $(BUILD)/obj/%.o $$(call parts_of,$$@) $(SHARED)
	@mkdir -p $(@D)
	$(CXX) $(LINK_FLAGS) $(LDFLAGS) -o $@ $^ $($(call program_of,$@)_LIBS) $(COMMON_LIBS) -latf-c

$(SCRIPT_TESTS): $(BUILD)/%: %.sh
	@mkdir -p $(@D)
	install -m 755 $< $@

.PHONY: test test-programs
test-programs: all $(UNIT_TESTS) $(STAND_INS) $(SCRIPT_TESTS)

test:
	@mk/packages install build run test
	@$(MAKE) $(SUBMAKE_FLAGS) test-programs
	@regress/run $(BUILD) $(or $(T),unit cmdline)
