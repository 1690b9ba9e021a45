# One static piprof for a device, from the distribution's cross compiler and target libraries.
TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf
TRIPLET_amd64 := x86_64-linux-gnu
TRIPLET = $(TRIPLET_$(ARCH))
DEVICE_CFLAGS ?= -O2 -g
DEVICE_MAX_BYTES := 2000000
DEVICE_BUILD = $(BUILD)/$(ARCH)
# A static libdw brings a disassembler, and back ends for processors whose code the unwinder never
# hands to it; this leaves them out.
UNUSED_IN_LIBDW := x86_64_disasm $(addsuffix _init,alpha arc bpf csky hexagon i386 ia64 loongarch \
	m68k mips ppc ppc64 riscv s390 sh sparc)
DEVICE_LDFLAGS := -static \
	$(foreach name,$(UNUSED_IN_LIBDW),-Wl,--wrap=$(name),--defsym=__wrap_$(name)=abort)

# In a device's build, what does not run for each sample is compiled for size.
COLD_PATHS := base/term/ device/ui/ device/settings/ device/engine/ device/command device/doctor \
	device/sampler/traces/
$(foreach path,$(COLD_PATHS),$(BUILD)/obj/$(path)%.o): FILE_CFLAGS = $(COLD_CFLAGS)

.PHONY: device
device: ## build a static, stripped build/ARCH/piprof, and libpiprof.so; ARCH=arm64, armhf or amd64
	$(if $(TRIPLET),,$(error say which device: make device ARCH=arm64, ARCH=armhf or ARCH=amd64))
	@$(INSTALL_PACKAGES) cross $(ARCH)
	+@root=$$($(PYTHON) scripts/fetch_target.py libraries $(ARCH)) && \
	PKG_CONFIG_PATH= PKG_CONFIG_SYSROOT_DIR="$$root" \
	PKG_CONFIG_LIBDIR="$$root/usr/lib/$(TRIPLET)/pkgconfig" \
	$(PARALLEL_MAKE) --silent piprof BUILD=$(DEVICE_BUILD)/unstripped PKG_CONFIG=pkg-config \
		CC=$(TRIPLET)-gcc AR=$(TRIPLET)-ar CFLAGS=$(call quoted,$(DEVICE_CFLAGS)) COLD_CFLAGS=-Os \
		CPPFLAGS="-isystem '$$root/usr/include' -isystem '$$root/usr/include/$(TRIPLET)'" \
		LDFLAGS="$(DEVICE_LDFLAGS) -L'$$root/usr/lib/$(TRIPLET)'"
	@$(TRIPLET)-strip $(DEVICE_BUILD)/unstripped/piprof -o $(DEVICE_BUILD)/piprof
	@$(TRIPLET)-strip $(DEVICE_BUILD)/unstripped/libpiprof.so -o $(DEVICE_BUILD)/libpiprof.so
	@size=$$(wc -c <$(DEVICE_BUILD)/piprof); \
	echo "$(DEVICE_BUILD)/piprof: $$size bytes, static; copy it to the device and run it there"; \
	if [ "$$size" -gt $(DEVICE_MAX_BYTES) ]; then \
		echo "warning: that is over the budget of $(DEVICE_MAX_BYTES) bytes" >&2; \
		$(if $(WERROR),false,true); \
	fi
