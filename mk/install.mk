# kigi finds its helpers at ../libexec/kigi, so the tree works under any PREFIX, and can be moved.

ROOT = $(DESTDIR)$(PREFIX)

.PHONY: install uninstall
install: all
	install -D -m 755 -t '$(ROOT)/bin' $(filter $(BUILD)/bin/%,$(PROGRAMS))
	install -D -m 755 -t '$(ROOT)/libexec/kigi' $(filter $(BUILD)/libexec/%,$(PROGRAMS))
	install -D -m 644 -t '$(ROOT)/share/man/man1' docs/kigi.1
	install -D -m 644 -t '$(ROOT)/share/doc/kigi' LICENSE $(wildcard README.md docs/*.md)

uninstall:
	rm -f '$(ROOT)/bin/kigi' '$(ROOT)/share/man/man1/kigi.1'
	rm -rf '$(ROOT)/libexec/kigi' '$(ROOT)/share/doc/kigi'
