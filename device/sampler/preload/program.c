#include "device/sampler/preload/program.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/elf/elf_symbols.h"

enum {
    MOST_NAME_BYTES = 8 << 20
};

/* What an ELF file says about how it is linked. */
struct linkage {
    uint16_t machine;
    bool wide;
    bool has_loader;
    bool is_library; /* the loader itself can be run as a program */
    bool uses_glibc;
    bool uses_musl;
    bool uses_sanitizer;
};

static bool find_program(const char *program, char *path, size_t size)
{
    const char *folders = getenv("PATH");
    struct stat status;

    if (strchr(program, '/'))
        return text_copy(path, size, program);
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        const int length = (int)strcspn(folder, ":");
        if (text_format(path, size, "%.*s%s%s", length, folder, length ? "/" : "", program) &&
            access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return true;
        folder += length;
        if (*folder == '\0')
            return false;
    }
}

static bool has_text(const struct buffer *names, const char *text)
{
    return names->size > 0 && memmem(names->bytes, names->size, text, strlen(text)) != NULL;
}

static bool read_linkage(const char *path, struct linkage *out)
{
    struct elf_image image;
    struct elf_symbols symbols;
    int fd = file_open_regular(path);
    const bool is_elf = fd >= 0 && elf_image_init(&image, fd);

    if (is_elf) {
        elf_symbols_init(&symbols, &image, SHT_DYNSYM, MOST_NAME_BYTES);
        *out = (struct linkage){
            .machine = image.machine,
            .wide = image.wide,
            .has_loader = elf_image_segment_of_type(&image, PT_INTERP) != NULL,
            .is_library = elf_dynamic_value(&image, DT_SONAME) != 0,
            .uses_glibc = has_text(&symbols.names, "GLIBC_2."),
            .uses_sanitizer = has_text(&symbols.names, "libasan.so"),
        };
        out->uses_musl = !out->uses_glibc && (has_text(&symbols.names, "libc.so") ||
                                              has_text(&symbols.names, "libc.musl"));
        elf_symbols_deinit(&symbols);
        elf_image_deinit(&image);
    }
    file_close(&fd);
    return is_elf;
}

static bool gains_rights(const char *path)
{
    struct stat status;
    struct statvfs mount;

    if (stat(path, &status) < 0 || (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID))
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static const char *find_misfit(const struct linkage *program, const struct linkage *library)
{
    if (program->machine != library->machine || program->wide != library->wide)
        return "is for another processor than libpiprof.so; put the library of its own beside "
               "piprof";
    if ((program->uses_glibc && library->uses_musl) || (program->uses_musl && library->uses_glibc))
        return "uses another C library than libpiprof.so; build the library with the program's "
               "compiler: make libpiprof CC=..";
    if (program->uses_sanitizer)
        return "uses AddressSanitizer, which lets no library be preloaded; build it without";
    return NULL;
}

enum program_verdict program_check(const char *program, const char *library, struct error *why)
{
    struct linkage of_program;
    struct linkage of_library;
    char path[PATH_MAX];

    if (!find_program(program, path, sizeof path))
        return PROGRAM_MAY_DO;
    if (gains_rights(path)) {
        error_set(why,
                  "%s is setuid, setgid or has capabilities, so the loader will not put "
                  "libpiprof.so into it; run a plain copy of it, or run it as its owner",
                  program);
        return PROGRAM_IGNORES_IT;
    }
    if (!read_linkage(path, &of_program))
        return PROGRAM_MAY_DO;
    if (!of_program.has_loader && !of_program.is_library) {
        error_set(why,
                  "%s is linked statically, so libpiprof.so cannot be loaded into it; link it "
                  "dynamically to trace its heap and calls",
                  program);
        return PROGRAM_IGNORES_IT;
    }
    if (!read_linkage(library, &of_library)) {
        error_set(why, "%s is damaged; copy it from the build again", library);
        return PROGRAM_WOULD_BREAK;
    }

    const char *misfit = find_misfit(&of_program, &of_library);
    if (!misfit)
        return PROGRAM_MAY_DO;
    error_set(why, "%s is not traced by libpiprof.so: it %s", program, misfit);
    return PROGRAM_WOULD_BREAK;
}
