# The emulated boards and their tests. build/ARCH/board holds what tests/device/harness boots.
BOARDS ?= arm64 armhf
KERNEL_ARCH_arm64 := arm64
KERNEL_ARCH_armhf := arm
BOARD = $(BUILD)/$(ARCH)/board
MODULE_SOURCES := $(wildcard tests/device/modules/*)

.PHONY: test-device boards board board-programs

test-device: boards ## run tests/device on emulated boards; takes ONLY, and BOARDS=arm64 or armhf
	+@$(PARALLEL_MAKE) --silent piview
	@PI_BOARDS="$(BOARDS)" $(RUN_TESTS) --suite device

boards: ## fetch and build what the boards boot, piprof included
	@$(INSTALL_PACKAGES) build boards cross $(BOARDS)
	+@set -e; for arch in $(BOARDS); do $(MAKE) --no-print-directory board ARCH=$$arch; done

board: device
	@mkdir -p $(BOARD)
	@root=$$($(PYTHON) scripts/fetch_target.py board $(ARCH)) && ln -sfn "$$root" $(BOARD)/debian
	+@$(PARALLEL_MAKE) --silent board-programs

board-programs: $(BOARD)/init $(BOARD)/modules/built

$(BOARD)/init: tests/device/harness/init.c
	$(call step,CC,$<) $(TRIPLET)-gcc $(PROJECT_FLAGS) $(WARNINGS) $(if $(WERROR),-Werror) -Os -static -s \
		$< -o $@

# The kernel's build writes beside its sources, and must see none of this make's variables.
$(BOARD)/modules/built: $(MODULE_SOURCES) $(BOARD)/debian/kernel
	@rm -rf $(@D) && mkdir -p $(@D) && cp $(MODULE_SOURCES) $(@D)
	$(call step,MAKE,$(@D)) env -i PATH="$$PATH" make -C $(BOARD)/debian/headers M=$(abspath $(@D)) \
		ARCH=$(KERNEL_ARCH_$(ARCH)) CROSS_COMPILE=$(TRIPLET)- modules >$@ 2>&1 || { cat $@; false; }
