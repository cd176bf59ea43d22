# /docs reads the manual from beside the programs, in the build tree as in an installation.

all: $(patsubst docs/%,$(BUILD)/share/doc/kigi/%,$(wildcard docs/*.md))

$(BUILD)/share/doc/kigi/%.md: docs/%.md
	@install -D -m 644 $< $@
