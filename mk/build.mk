# Compiles and links the programs. Every .c file of a folder is part of it.
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
	-Wmissing-prototypes -Wold-style-definition -Wcast-qual -Wwrite-strings -Wformat=2 -Wundef -Wvla
PROJECT_FLAGS := -std=c11 -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread
COMPILE = $(CC) $(PROJECT_FLAGS) $(WARNINGS) $(if $(WERROR),-Werror) -ffunction-sections \
	-fdata-sections $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--gc-sections -Wl,--as-needed

sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

COMMON_SOURCES := $(call sources_in,base format symbols/text symbols/elf)
DEVICE_SOURCES := $(filter-out device/main.c device/preload/%,$(call sources_in,device))
ANALYZER_SOURCES := $(filter-out analyzer/main.c $(COMMON_SOURCES),$(call sources_in,analyzer symbols))

DEVICE_LIBS := -ldw -lelf -lz -lncursesw -ltinfo
ANALYZER_LIBS := -lbfd-multiarch -lopcodes-multiarch -liberty -llzma -ldebuginfod $(DEVICE_LIBS) -lm

.PHONY: all clean
all: $(if $(wildcard device/main.c),$(BUILD)/piprof) $(if $(wildcard analyzer/main.c),$(BUILD)/piview)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/obj/common.a: $(call objects_of,$(COMMON_SOURCES))
$(BUILD)/obj/device.a: $(call objects_of,$(DEVICE_SOURCES))
$(BUILD)/obj/analyzer.a: $(call objects_of,$(ANALYZER_SOURCES))
$(BUILD)/obj/%.a:
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/piprof: $(BUILD)/obj/device/main.o $(BUILD)/obj/device.a $(BUILD)/obj/common.a
	$(LINK) $^ $(DEVICE_LIBS) -o $@

$(BUILD)/piview: $(BUILD)/obj/analyzer/main.o $(BUILD)/obj/analyzer.a $(BUILD)/obj/common.a
	$(LINK) $^ $(ANALYZER_LIBS) -o $@

# One cmocka program for each tests/unit/*_test.c; the other files there are shared helpers.
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
UNIT_PROGRAMS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(UNIT_SOURCES))

$(BUILD)/obj/unit_support.a: $(call objects_of,$(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c)))
$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(addprefix $(BUILD)/obj/,unit_support.a device.a analyzer.a common.a)
	@mkdir -p $(@D)
	$(LINK) $^ -lcmocka $(ANALYZER_LIBS) -o $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
