# One libFuzzer program for each tests/fuzz/*_fuzz.c; the other C files there are shared helpers.
FUZZ_SOURCES := $(wildcard tests/fuzz/*_fuzz.c)
FUZZ_SUPPORT_SOURCES := $(filter-out $(FUZZ_SOURCES),$(wildcard tests/fuzz/*.c))
FUZZ_TARGETS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(FUZZ_SOURCES))
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_CFLAGS := -O1 -g1 -fno-omit-frame-pointer -fsanitize=fuzzer-no-link,address,undefined \
	-fno-sanitize-recover=all

.PHONY: fuzz fuzz-build fuzz-programs
fuzz: ## fuzz each parser under ASan and UBSan; FUZZ_SECONDS (600) of CPU for each of FUZZ_TARGETS
	@$(INSTALL_PACKAGES) build test fuzz
	+@$(PARALLEL_MAKE) --silent piview
	+@$(MAKE) --no-print-directory fuzz-build
	@PI_BUILD=$(BUILD) $(PYTHON) tests/fuzz/run.py $(FUZZ_BUILD) $(FUZZ_SECONDS) $(FUZZ_TARGETS)

fuzz-build:
	+@$(PARALLEL_MAKE) --silent fuzz-programs BUILD=$(FUZZ_BUILD) CC=$(FUZZ_CC) \
		CFLAGS="$(FUZZ_CFLAGS)" FUZZ_TARGETS="$(FUZZ_TARGETS)"

fuzz-programs: $(FUZZ_TARGETS:%=$(BUILD)/%_fuzz)

$(call objects_of,$(FUZZ_SOURCES) $(FUZZ_SUPPORT_SOURCES)): $(CONFIG)/tests.flags
$(BUILD)/%_fuzz: $(CONFIG)/tests.flags $(BUILD)/obj/tests/fuzz/%_fuzz.o \
		$(call objects_of,$(FUZZ_SUPPORT_SOURCES)) \
		$(addprefix $(BUILD)/obj/,unit_support.a device.a analyzer.a common.a)
	$(call step,LINK,$@) $(LINK_PROGRAM) -fsanitize=fuzzer \
		-Wl,--wrap=file_open_regular,--wrap=LLVMFuzzerTestOneInput $(FUZZ_WRAPS)
$(BUILD)/preload_fuzz: private FUZZ_WRAPS := -Wl,--wrap=clock_now_ns
