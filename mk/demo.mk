# A first recording, of a program that comes with the project.
DEMO := $(BUILD)/demo

.PHONY: demo
demo: ## install what is lacking, build, record a sample program and open the recording
	@$(INSTALL_PACKAGES) build
	+@$(PARALLEL_MAKE) --silent all $(DEMO)/camera
	$(BUILD)/piprof run --dir $(DEMO) --prefix demo_ -- $(DEMO)/camera
	@if [ -t 0 ] && [ -t 1 ]; then \
		$(BUILD)/piview $(DEMO)/demo_STREAM.dat; \
	else \
		$(BUILD)/piview report $(DEMO)/demo_STREAM.dat --by thread,function; \
	fi

$(DEMO)/camera: tests/workloads/demo.c
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(PROJECT_FLAGS) -O2 -g $< -o $@
