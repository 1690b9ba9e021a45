#include "device/sampler/device_info.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/sampler/procfs.h"

static const char *arch_name(const char *machine)
{
    if (strcmp(machine, "x86_64") == 0)
        return "amd64";
    /* A 32-bit personality on an arm64 kernel reads "armv8l". */
    if (strcmp(machine, "aarch64") == 0 || strcmp(machine, "armv8l") == 0)
        return "arm64";
    return text_starts_with(machine, "arm") ? "armhf" : machine;
}

void device_info_read(struct device_info *info)
{
    struct utsname system = { 0 };
    struct pid_list cpus = { 0 };
    char model[80];

    uname(&system);
    text_copy(info->arch, sizeof info->arch, arch_name(system.machine));
    text_copy(info->kernel_release, sizeof info->kernel_release, system.release);
    text_copy(info->description, sizeof info->description, system.nodename);
    if (file_read_text("/sys/firmware/devicetree/base/model", model, sizeof model) > 0 ||
        file_read_text("/sys/class/dmi/id/product_name", model, sizeof model) > 0)
        text_append(info->description, sizeof info->description, " (%s)", text_trim(model));

    procfs_list_cpus("online", &cpus);
    info->cpus = (uint32_t)MAX_OF(cpus.ids.count, 1);
    ARRAY_DEINIT(&cpus.ids);
}

uint64_t device_info_memory_bytes(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}
