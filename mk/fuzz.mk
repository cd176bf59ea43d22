# `make fuzz` gives each of regress/fuzz/*_fuzz.c the same inputs every time. `make fuzz Z='proxy
# policy' SECONDS=600` searches with some of them for that long. See docs/fuzzing.md.

FUZZERS := $(patsubst regress/fuzz/%_fuzz.c,%,$(wildcard regress/fuzz/*_fuzz.c))

# _FUZZED is compiled again, with the sanitizers, and so are lib/'s buffers and text. Whatever else
# a target needs comes from the ordinary objects of the programs in _HOSTS.
FUZZED := $(addprefix lib/,buf chan file frame json strv text util) regress/fuzz/driver
frame_FUZZED := supervisor/session/journal worker/sessions/records worker/sessions/story \
	worker/checkpoint/history policy/sandbox
frame_HOSTS := kigi worker
policy_FUZZED := $(addprefix policy/,glob host permission rule) lib/shell \
	worker/parse/rule worker/parse/shell/kind worker/parse/shell/reader
stream_FUZZED := $(basename $(wildcard worker/agent/wire/*.c)) \
	$(addprefix worker/agent/,conversation emit fault request template timetable toolbox)
stream_HOSTS := agent
proxy_FUZZED := policy/host netproxy/signer/request netproxy/uplink/scrub worker/login/form \
	$(addprefix netproxy/proxy/,conn entrance exchange flow hello http names socks stream tunnel)
proxy_HOSTS := proxy
terminal_FUZZED := $(basename $(wildcard ui/tui/text/*.c)) \
	$(addprefix ui/tui/,entry term/key term/tty transcript)
terminal_HOSTS := tui
settings_FUZZED := $(basename $(wildcard worker/parse/*.c))
settings_HOSTS := parse
workspace_FUZZED := policy/glob worker/cell/gitfile worker/hooks/mention worker/hooks/verdict \
	$(addprefix worker/cell/net/,copy copy_git copy_registry copy_ssh) \
	$(addprefix worker/checkpoint/,ignore store tree) worker/memory/chunk worker/memory/terms \
	$(addprefix worker/tools/,diff library/front library/yaml)
workspace_HOSTS := worker
editor_FUZZED := netproxy/ws/head $(filter-out %/main %/transport,$(basename $(wildcard ui/acp/*.c)))
editor_HOSTS := ws
client_FUZZED := worker/login/resource worker/tools/lsp/link \
	$(addprefix worker/mcp/,events result rpc) $(addprefix worker/web/,address charset html)
client_HOSTS := login web worker

FUZZ_CC ?= clang
FUZZ_SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

$(BUILD)/obj/fuzzed/%.o: %.c mk/programs.mk
	@mkdir -p $(@D)
	$(FUZZ_CC) -std=c11 -O1 -gline-tables-only -fPIE $(FUZZ_SANITIZERS) -fsanitize=fuzzer-no-link \
	    $(SOURCE_FLAGS) -Dmain=fuzzed_main -Werror=implicit-function-declaration -MMD -MP -c -o $@ $<

# The first definition counts, so a target can replace a function that would reach outside.
define fuzzer
$(BUILD)/fuzz/$1.a: $(filter-out %/main.o,$(foreach host,$($1_HOSTS),$(call objects,$($(host)_DIRS)))) \
    $(call objects,lib policy)
	@mkdir -p $$(@D) && rm -f $$@
	$(AR) rcsT $$@ $$^

$(BUILD)/fuzz/$1: $(patsubst %,$(BUILD)/obj/fuzzed/%.o,regress/fuzz/$1_fuzz $(FUZZED) $($1_FUZZED)) \
    $(BUILD)/fuzz/$1.a
	$(FUZZ_CC) $(FUZZ_SANITIZERS) -fsanitize=fuzzer -Wl,-z,muldefs -o $$@ $$^ \
	    $(filter -l%,$(foreach host,$($1_HOSTS),$($(host)_LIBS))) $(COMMON_LIBS)
endef
$(foreach name,$(FUZZERS),$(eval $(call fuzzer,$(name))))

.PHONY: fuzz
fuzz:
	@mk/packages install build fuzz
	@$(MAKE) $(SUBMAKE_FLAGS) $(addprefix $(BUILD)/fuzz/,$(or $(Z),$(FUZZERS)))
	@regress/isolate $(BUILD) /srv/source/regress/fuzz/run $(JOBS) $(or $(SECONDS),0) $(or $(Z),$(FUZZERS))
