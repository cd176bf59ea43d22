# The programs. Each is the sources of its folders, lib/ and policy/, and its own libraries.

HELPERS := hub keyd prune discard agent worker parse uplink proxy signer login mcp sessions memory web headless acp ws ctl tui

kigi_DIRS := supervisor
agent_DIRS := worker/agent
worker_DIRS := worker/cell worker/tools worker/hooks worker/checkpoint
parse_DIRS := worker/parse
parse_LIBS := -static-libstdc++ -static-libgcc
uplink_DIRS := netproxy/uplink
uplink_LIBS := -lcurl
proxy_DIRS := netproxy/proxy
proxy_LIBS := -lssl -lcrypto
keyd_DIRS := netproxy/keyd
discard_DIRS := worker/discard
prune_DIRS := worker/prune
signer_DIRS := netproxy/signer
login_DIRS := worker/login
mcp_DIRS := worker/mcp
sessions_DIRS := worker/sessions
sessions_LIBS := -lsqlite3
memory_DIRS := worker/memory
memory_LIBS := -lsqlite3 -lm
web_DIRS := worker/web
web_LIBS := -lxml2 -lcurl
headless_DIRS := ui/headless
acp_DIRS := ui/acp
ws_DIRS := netproxy/ws
ws_LIBS := -lwslay -lcurl -lcrypto
ctl_DIRS := ui/ctl
hub_DIRS := ui/hub
tui_DIRS := ui/tui
tui_LIBS := -lmd4c -lutf8proc -ltermkey -lunibilium

# Every shared library costs each exec and fork about 0.1 ms, and a launch has ten of those. None of
# the three static ones parses foreign input. Of libbsd, only a header is used.
COMMON_LIBS := -Wl,-Bstatic -levent_core -lseccomp -lmd -Wl,-Bdynamic -lcjson
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wvla -Wundef -Wimplicit-fallthrough \
	-Wno-unused-parameter -Wno-missing-field-initializers
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection -ftrivial-auto-var-init=zero \
	$(if $(filter x86_64,$(shell uname -m)),-fcf-protection)
ifdef SANITIZE
HARDENING += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
else
HARDENING += -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3
endif
SOURCE_FLAGS := -I. -D_GNU_SOURCE -isystem /usr/include/libxml2
COMMON_FLAGS := $(SOURCE_FLAGS) $(WARNINGS) $(HARDENING) -ffunction-sections -fdata-sections -MMD -MP
LINK_FLAGS := $(HARDENING) -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections

sources = $(wildcard $(addsuffix /*.c,$1) $(addsuffix /*/*.c,$1) $(addsuffix /*.cc,$1))
objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(call sources,$1))) \
	$(if $(filter worker/cell,$1),$(BUILD)/obj/filters.o)
SHARED := $(BUILD)/obj/shared.a

$(BUILD)/obj/%.o: %.c mk/programs.mk
	@mkdir -p $(@D)
	$(CC) -std=c11 -Wmissing-prototypes -Wstrict-prototypes $(COMMON_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/obj/%.o: %.cc mk/programs.mk
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(COMMON_FLAGS) $(CPPFLAGS) $(CXXFLAGS) -c -o $@ $<

# The cell's seccomp programs are compiled here, and not at every launch.
$(BUILD)/obj/filters.c: worker/filters/main.c mk/programs.mk
	@mkdir -p $(@D)
	$(CC) -std=c11 $(SOURCE_FLAGS) $(WARNINGS) -o $(@D)/print-filters $< -lseccomp
	$(@D)/print-filters >$@

$(BUILD)/obj/filters.o: $(BUILD)/obj/filters.c
	$(CC) -std=c11 $(COMMON_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(SHARED): $(call objects,lib policy)
	@rm -f $@
	$(AR) rcs $@ $^

# $1: the program's name in the table above; $2: where it goes.
define program
PROGRAMS += $(if $(call sources,$($1_DIRS)),$2)
$2: $(call objects,$($1_DIRS)) $(SHARED)
	@mkdir -p $$(@D)
	$(if $(filter %.cc,$(call sources,$($1_DIRS))),$(CXX),$(CC)) $(LINK_FLAGS) $(LDFLAGS) -o $$@ $$^ $($1_LIBS) $(COMMON_LIBS)
endef
$(eval $(call program,kigi,$(BUILD)/bin/kigi))
$(foreach name,$(HELPERS),$(eval $(call program,$(name),$(BUILD)/libexec/kigi/kigi-$(name))))

.PHONY: all
all: $(SHARED) $(PROGRAMS)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
$(BUILD)/obj/supervisor/base/home.o: $(wildcard supervisor/skills/*/SKILL.md)
$(BUILD)/obj/supervisor/front/service_run.o: supervisor/front/programs.sh
