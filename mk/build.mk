# Compiles and links the programs. Every .c file of a folder is part of it.
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
	-Wmissing-prototypes -Wold-style-definition -Wcast-qual -Wwrite-strings -Wformat=2 -Wundef -Wvla
PROJECT_FLAGS := -std=c11 -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 -pthread
COMPILE = $(CC) $(PROJECT_FLAGS) $(WARNINGS) $(if $(WERROR),-Werror) -ffunction-sections \
	-fdata-sections $(CPPFLAGS) $(CFLAGS) $(FILE_CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--gc-sections -Wl,--as-needed

# Its square root is then one instruction, which keeps libm out of the recorder's memory.
$(BUILD)/obj/device/repeat.o: FILE_CFLAGS = -fno-math-errno

# One short line for each step; V=1 shows the commands instead.
step = $(if $(V),,@printf '  %-5s %s\n' $(1) $(2);)
quoted = '$(subst ','\'',$(1))'

sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

COMMON_SOURCES := $(call sources_in,base format symbols/text symbols/elf)
DEVICE_SOURCES := $(filter-out device/main.c device/preload/%,$(call sources_in,device))
ANALYZER_SOURCES := $(filter-out analyzer/main.c $(COMMON_SOURCES),$(call sources_in,analyzer symbols))
# One cmocka program for each tests/unit/*_test.c; the other files there are shared helpers.
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
UNIT_SUPPORT_SOURCES := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c))
UNIT_PROGRAMS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(UNIT_SOURCES))

.PHONY: all piprof piview clean always
all: $(if $(wildcard analyzer/main.c),piview) $(if $(wildcard device/main.c),piprof) ## build both programs; installs nothing
piprof: $(BUILD)/piprof ## build the recorder alone, as with an SDK's CC, CFLAGS, LDFLAGS and PKG_CONFIG
piview: $(BUILD)/piview ## build the analyzer alone

# These two files change only when their text does. Other tools or flags then rebuild everything,
# and a source that has gone leaves its archive.
CONFIG := $(BUILD)/config
remember = @mkdir -p $(@D); echo $(call quoted,$(1)) | cmp -s - $@ || echo $(call quoted,$(1)) >$@
$(CONFIG)/tools: always
	$(call remember,$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(PKG_CONFIG) $(BFD))
$(CONFIG)/sources: always
	$(call remember,$(COMMON_SOURCES) $(DEVICE_SOURCES) $(ANALYZER_SOURCES) $(UNIT_SUPPORT_SOURCES))

# $(CONFIG)/PROGRAM.flags holds the compiler's and the linker's flags for the program's libraries.
$(patsubst %,$(CONFIG)/%.flags,piprof piview tests): $(CONFIG)/%.flags: $(CONFIG)/tools \
		scripts/find_libraries.sh
	@CC=$(call quoted,$(CC)) BUILD_FLAGS=$(call quoted,$(CPPFLAGS) $(CFLAGS) $(LDFLAGS)) BFD=$(BFD) \
		PKG_CONFIG=$(call quoted,$(PKG_CONFIG)) scripts/find_libraries.sh $* >$@
LIBRARY_FLAGS = $(foreach found,$(filter %.flags,$^),$(file <$(found)))
LIBRARY_INCLUDES = $(filter -I%,$(LIBRARY_FLAGS))
LINK_PROGRAM = $(LINK) $(filter %.o %.a,$^) $(filter-out -I%,$(LIBRARY_FLAGS)) $(LDLIBS) -o $@

$(call objects_of,device/main.c $(DEVICE_SOURCES) $(COMMON_SOURCES)): $(CONFIG)/piprof.flags
$(call objects_of,analyzer/main.c $(ANALYZER_SOURCES)): $(CONFIG)/piview.flags
$(call objects_of,$(UNIT_SOURCES) $(UNIT_SUPPORT_SOURCES)): $(CONFIG)/tests.flags
$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(call step,CC,$<) $(COMPILE) $(LIBRARY_INCLUDES) -c $< -o $@

$(BUILD)/obj/common.a: $(call objects_of,$(COMMON_SOURCES))
$(BUILD)/obj/device.a: $(call objects_of,$(DEVICE_SOURCES))
$(BUILD)/obj/analyzer.a: $(call objects_of,$(ANALYZER_SOURCES))
$(BUILD)/obj/unit_support.a: $(call objects_of,$(UNIT_SUPPORT_SOURCES))
$(BUILD)/obj/%.a: $(CONFIG)/sources
	@mkdir -p $(@D)
	@rm -f $@
	$(call step,AR,$@) $(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/piprof: $(CONFIG)/piprof.flags $(addprefix $(BUILD)/obj/,device/main.o device.a common.a)
	$(call step,LINK,$@) $(LINK_PROGRAM)

$(BUILD)/piview: $(CONFIG)/piview.flags $(addprefix $(BUILD)/obj/,analyzer/main.o analyzer.a common.a)
	$(call step,LINK,$@) $(LINK_PROGRAM)

$(BUILD)/unit/%: $(CONFIG)/tests.flags $(BUILD)/obj/tests/unit/%.o \
		$(addprefix $(BUILD)/obj/,unit_support.a device.a analyzer.a common.a)
	@mkdir -p $(@D)
	$(call step,LINK,$@) $(LINK_PROGRAM)

clean: ## remove what was built; downloads stay in the cache
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
