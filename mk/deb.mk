# `make deb` leaves a Debian package in $(BUILD)/deb. It is built in a copy of the tree, which starts
# with the objects that are already up to date.

DEB_TREE = $(BUILD)/deb/kigi

.PHONY: deb
deb:
	@mk/packages install build run deb
	@$(MAKE) $(SUBMAKE_FLAGS) all
	rm -rf $(BUILD)/deb
	mkdir -p $(DEB_TREE)/build
	cp -Rp $(filter-out build $(BUILD) regress,$(wildcard *)) $(DEB_TREE)
	cp -Rp $(BUILD)/obj $(BUILD)/bin $(BUILD)/libexec $(DEB_TREE)/build
	cd $(DEB_TREE) && env -u BUILD -u MAKEFLAGS -u MAKELEVEL \
	    dpkg-buildpackage --build=binary --no-sign --no-pre-clean
	rm -rf $(DEB_TREE)
	@echo "Install it with: sudo apt install $$(realpath $(BUILD)/deb/kigi_*.deb)"
