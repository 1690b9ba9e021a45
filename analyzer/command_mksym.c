/* piview mksym: one ROM symbol file for a whole firmware. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/command.h"
#include "analyzer/model/output_file.h"
#include "base/message.h"
#include "base/quantity.h"
#include "symbols/elf_file.h"
#include "symbols/firmware.h"

static const struct command_option options[] = {
    { "output", 'o', "FILE.symbol", "the file to write; - is standard output" },
    { "unwind-dir", 0, "DIR", "also write unwind rules there, for piprof --unwind-dir" },
};

static int check_places(const char *path, const char *unwind_dir, struct error *err)
{
    struct elf_file file;
    struct stat status;
    const bool is_elf = elf_file_init(&file, path) == NULL;

    elf_file_deinit(&file);
    if (is_elf)
        return error_set(err, "%s is an ELF file, and is not overwritten; choose another name",
                         path);
    if (!unwind_dir || mkdir(unwind_dir, 0777) == 0)
        return 0;
    const int cause = errno == EEXIST ? ENOTDIR : errno;
    if (stat(unwind_dir, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    return error_set(err, "cannot make %s: %s; choose another --unwind-dir", unwind_dir,
                     strerror(cause));
}

static int write_file(struct firmware *firmware, const char *path, const char *unwind_dir,
                      struct firmware_totals *totals, struct error *err)
{
    struct output_file file;
    struct error ignored;

    if (check_places(path, unwind_dir, err) < 0)
        return -1;
    if (strcmp(path, "-") == 0)
        return firmware_write(firmware, stdout, unwind_dir, totals, err);
    if (output_file_open(&file, path, err) < 0)
        return -1;
    if (firmware_write(firmware, file.stream, unwind_dir, totals, err) == 0)
        return output_file_finish(&file, true, err);
    output_file_finish(&file, false, &ignored);
    return -1;
}

static void tell_totals(const struct firmware *firmware, const char *path, const char *unwind_dir,
                        const struct firmware_totals *totals)
{
    for (size_t i = 0; firmware_warning(firmware, i); i++)
        message_warn("%s", firmware_warning(firmware, i));
    if (totals->stripped > 0)
        message_warn("%zu of the binaries %s stripped, so only exports are listed; add the build's "
                     "unstripped output or debug files to the command",
                     totals->stripped, totals->stripped == 1 ? "is" : "are");
    message_print("%s: %s functions of %zu %s; give it with --rom", path,
                  quantity_count(totals->functions).text, totals->binaries,
                  totals->binaries == 1 ? "binary" : "binaries");
    if (unwind_dir)
        message_print("%s: %zu rule file%s; copy the folder to the device for piprof --unwind-dir",
                      unwind_dir, totals->rule_files, totals->rule_files == 1 ? "" : "s");
}

static int run(const struct invocation *invocation)
{
    const char *path = invocation_value(invocation, "output");
    const char *unwind_dir = invocation_value(invocation, "unwind-dir");
    struct firmware_totals totals = { 0 };
    struct error err;

    if (!path)
        return command_misused("-o is missing; name the file to write, as in -o fw.symbol");
    struct firmware *firmware = firmware_open();
    int result = firmware ? 0 : error_no_memory(&err);
    for (size_t i = 0; result == 0 && i < invocation->operands.count; i++)
        result = firmware_add(firmware, invocation->operands.items[i], &err);
    if (result == 0)
        result = write_file(firmware, path, unwind_dir, &totals, &err);
    if (result == 0)
        tell_totals(firmware, path, unwind_dir, &totals);
    firmware_close(firmware);
    return result == 0 ? STATUS_DONE : message_fail(STATUS_FAILED, &err);
}

const struct command command_mksym = {
    .name = "mksym",
    .operands = "ROOT_OR_ELF.. -o FILE.symbol",
    .summary = "write one ROM symbol file for a firmware",
    .description = "Lists the functions of every binary in the given folders and files, with each\n"
                   "binary's identity. With --rom, that file alone then names any recording from\n"
                   "that firmware. Give stripped roots and the build's unstripped output together.",
    .least_operands = 1,
    .most_operands = OPERANDS_UNLIMITED,
    .options = options,
    .option_count = COUNT_OF(options),
    .run = run,
};
