# `make run` opens kigi or, while there is no model, shows it at work. ARGS holds its arguments.

.PHONY: run demo
run demo:
	@mk/packages install build run
	@echo 'Building $(BUILD)/bin/kigi'
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	@$(if $(filter run,$@),mk/first-run $(BUILD)/bin/kigi $(ARGS),regress/demo $(BUILD)/bin/kigi)
