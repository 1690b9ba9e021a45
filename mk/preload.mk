# libpiprof.so, which runs inside other programs: it takes no sanitizer, and needs only libc.
PRELOAD_SOURCES := $(call sources_in,device/preload)
PRELOAD_OBJECTS := $(PRELOAD_SOURCES:%.c=$(BUILD)/obj/pic/%.o)
NOT_FOR_PRELOAD := -fsanitize% -fno-sanitize% -static% -finstrument-functions -pg -flto% -pie -fPIE \
	-Wl,--wrap%
PRELOAD_CFLAGS = $(filter-out $(NOT_FOR_PRELOAD),$(CFLAGS))

.PHONY: libpiprof
all piprof: libpiprof
libpiprof: $(BUILD)/libpiprof.so ## build the library alone, as for musl with CC=musl-gcc

# The library walks its own frames, and defines functions that the compiler knows by name.
$(BUILD)/obj/pic/%.o: %.c $(CONFIG)/tools
	@mkdir -p $(@D)
	$(call step,CC,$<) $(CC) $(PROJECT_FLAGS) $(WARNINGS) $(if $(WERROR),-Werror) $(CPPFLAGS) \
		$(PRELOAD_CFLAGS) -fPIC -fvisibility=hidden -fasynchronous-unwind-tables -fno-builtin-malloc \
		-fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free -MMD -MP -c $< -o $@

# Lazy binding would enter the loader from within a hook.
$(BUILD)/libpiprof.so: $(PRELOAD_OBJECTS)
	$(call step,LINK,$@) $(CC) $(PRELOAD_CFLAGS) $(filter-out $(NOT_FOR_PRELOAD),$(LDFLAGS)) -shared \
		-static-libgcc -pthread -Wl,-z,now,-z,defs,--as-needed,--exclude-libs,ALL $^ -ldl -o $@
