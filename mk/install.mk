# kigi finds its helpers at ../libexec/kigi, so the tree works under any PREFIX, and can be moved.
# Only the service unit and the AppArmor profile name the prefix.

ROOT = $(DESTDIR)$(PREFIX)
UNIT_DIR ?= $(PREFIX)/lib/systemd/system
ZSH_DIR ?= $(PREFIX)/share/zsh/site-functions
BASH_FILE = $(ROOT)/share/bash-completion/completions/kigi
FISH_FILE = $(ROOT)/share/fish/vendor_completions.d/kigi.fish
ZSH_FILE = $(DESTDIR)$(ZSH_DIR)/_kigi

# $1: a command; $2: the file that gets its output.
install_output = install -D -m 644 /dev/null '$2' && $1 >'$2'
with_prefix = sed 's|@PREFIX@|$(PREFIX)|'

.PHONY: install uninstall
install: all
	install -D -m 755 -t '$(ROOT)/bin' $(filter $(BUILD)/bin/%,$(PROGRAMS))
	install -D -m 755 -t '$(ROOT)/libexec/kigi' $(filter $(BUILD)/libexec/%,$(PROGRAMS))
	install -D -m 644 -t '$(ROOT)/share/man/man1' docs/kigi.1
	install -D -m 644 -t '$(ROOT)/share/man/man5' $(CONFIG_PAGE)
	install -D -m 644 -t '$(ROOT)/share/man/man7' $(SANDBOX_PAGE)
	install -D -m 644 -t '$(ROOT)/share/man/man8' docs/kigi-keyd.8
	install -D -m 644 -t '$(ROOT)/share/doc/kigi' LICENSE $(wildcard README.md CHANGELOG.md docs/*.md)
	install -D -m 644 -t '$(ROOT)/share/doc/kigi/examples' dist/requirements.toml dist/key.conf
	install -D -m 644 -t '$(DESTDIR)$(UNIT_DIR)' dist/kigi-key@.socket
	install -D -m 644 dist/sysusers.conf '$(ROOT)/lib/sysusers.d/kigi.conf'
	$(call install_output,$(with_prefix) dist/kigi-key@.service,$(DESTDIR)$(UNIT_DIR)/kigi-key@.service)
	$(call install_output,$(with_prefix) dist/apparmor,$(ROOT)/share/kigi/apparmor)
	$(call install_output,$(BUILD)/bin/kigi completions bash,$(BASH_FILE))
	$(call install_output,$(BUILD)/bin/kigi completions fish,$(FISH_FILE))
	$(call install_output,$(BUILD)/bin/kigi completions zsh,$(ZSH_FILE))

uninstall:
	rm -f '$(ROOT)/bin/kigi' '$(ROOT)/share/man/man1/kigi.1' '$(ROOT)/share/man/man8/kigi-keyd.8'
	rm -f '$(ROOT)/share/man/man5/kigi-config.5' '$(ROOT)/share/man/man7/kigi-sandbox.7'
	rm -f '$(BASH_FILE)' '$(FISH_FILE)' '$(ZSH_FILE)' '$(ROOT)/lib/sysusers.d/kigi.conf'
	rm -f '$(DESTDIR)$(UNIT_DIR)/kigi-key@.socket' '$(DESTDIR)$(UNIT_DIR)/kigi-key@.service'
	rm -rf '$(ROOT)/libexec/kigi' '$(ROOT)/share/doc/kigi' '$(ROOT)/share/kigi'
