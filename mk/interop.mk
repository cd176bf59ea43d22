# Tests against real third-party programs, which regress/interop/counterparts lists.

.PHONY: interop
interop:
	@mk/packages install build run test deb package-test interop
	@regress/interop/install
	@$(MAKE) $(SUBMAKE_FLAGS) test-programs
	regress/run $(BUILD) $(or $(T),interop)
