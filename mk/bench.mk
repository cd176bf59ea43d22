# `make bench` measures kigi beside its peers; `make bench B='agent sandbox'` picks topics.

GROK_VERSION := 1.0.41
GROK_DIR := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kigi-regress/grok
BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard regress/bench/*.c))

.PHONY: bench
bench:
	@mk/packages install build run bench npm
	@$(MAKE) $(SUBMAKE_FLAGS) all $(BENCH_PROGRAMS) \
	    $(if $(filter agent interface,$(or $(B),agent)),$(GROK_DIR)/$(GROK_VERSION).installed)
	@regress/isolate $(BUILD) /srv/source/regress/bench/run.py $(B)

$(BENCH_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(SHARED)
	@mkdir -p $(@D)
	$(CC) $(LINK_FLAGS) $(LDFLAGS) -o $@ $^ $(COMMON_LIBS)

# The native program is unpacked, so that grok is not charged for its Node launcher.
$(GROK_DIR)/$(GROK_VERSION).installed:
	@echo "Installing grok $(GROK_VERSION) from npm into $(@D)"
	rm -rf $(@D)
	mkdir -p $(@D)
	npm install --prefix $(@D) --ignore-scripts --save-exact --no-audit --no-fund --silent \
	    @xai-official/grok@$(GROK_VERSION)
	node -e 'process.stdout.write(zlib.brotliDecompressSync(fs.readFileSync(process.argv[1])))' \
	    $(@D)/node_modules/@xai-official/grok-linux-*/bin/grok.br >$(@D)/grok
	chmod 755 $(@D)/grok
	touch $@
