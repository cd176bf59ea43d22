# `make bench` measures kigi beside its peers; `make bench B='agent sandbox'` picks topics.

GROK_VERSION := 1.0.41
CODEX_VERSION := 0.177.4
PEERS_DIR := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kigi-regress
GROK := $(PEERS_DIR)/grok/$(GROK_VERSION).installed
CODEX := $(PEERS_DIR)/codex/$(CODEX_VERSION).installed
BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard regress/bench/*.c))

.PHONY: bench
bench:
	@mk/packages install build run bench npm
	@$(MAKE) $(SUBMAKE_FLAGS) all $(BENCH_PROGRAMS) \
	    $(if $(filter agent interface,$(or $(B),agent)),$(GROK)) \
	    $(if $(filter agent,$(or $(B),agent)),$(CODEX))
	@$(MAKE) -s install DESTDIR=$(BUILD) PREFIX=/installed
	@regress/isolate $(BUILD) /srv/source/regress/bench/run.py $(B)

$(BENCH_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o \
    $(BUILD)/obj/worker/parse/rule.o $(call objects,worker/parse/shell) $(SHARED)
	@mkdir -p $(@D)
	$(CC) $(LINK_FLAGS) $(LDFLAGS) -o $@ $^ $(COMMON_LIBS)

# $1: the package and its version.
define install_peer
@echo "Installing $1 from npm into $(@D)"
rm -rf $(@D)
mkdir -p $(@D)
npm install --prefix $(@D) --ignore-scripts --save-exact --no-audit --no-fund --silent $1
endef

# Each peer's native program is used, so that none is charged for its Node launcher.
$(GROK):
	$(call install_peer,@xai-official/grok@$(GROK_VERSION))
	node -e 'process.stdout.write(zlib.brotliDecompressSync(fs.readFileSync(process.argv[1])))' \
	    $(@D)/node_modules/@xai-official/grok-linux-*/bin/grok.br >$(@D)/grok
	chmod 755 $(@D)/grok
	touch $@

$(CODEX):
	$(call install_peer,@openai/codex@$(CODEX_VERSION))
	cd $(@D) && ln -s node_modules/@openai/codex-linux-*/vendor/*/bin/codex codex
	touch $@
