# The names of the system calls, which only the target's own headers can number.
SYSCALL_NAMES := $(BUILD)/obj/syscall_names

$(SYSCALL_NAMES).c: $(CONFIG)/tools scripts/list_syscalls.sh
	@mkdir -p $(@D)
	@scripts/list_syscalls.sh $(CC) $(CPPFLAGS) $(CFLAGS) >$@.draft
	@mv $@.draft $@

$(SYSCALL_NAMES).o: $(SYSCALL_NAMES).c
	$(call step,CC,$<) $(COMPILE) -c $< -o $@

$(BUILD)/obj/device.a: $(SYSCALL_NAMES).o
