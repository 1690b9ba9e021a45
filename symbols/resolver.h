/* Turns places in binaries into functions, source lines and instructions. docs/symbols.md gives
 * the order in which files are searched.
 *
 * Add the user's files, then the recordings' binaries and the names that they carry, then ask.
 * A binary's files are searched for at the first question about it. Adding anything later is
 * allowed and may change the answers, so ask again. Every string that comes back is borrowed until
 * resolver_close, is never NULL, and may hold any bytes: clean it before display.
 * A missing name is an ordinary answer, and so is one that was lost for lack of memory.
 * Only one thread may use resolvers at a time. */
#ifndef SYMBOLS_RESOLVER_H
#define SYMBOLS_RESOLVER_H

#include "base/error.h"
#include "base/identity.h"

/* NULL when memory runs out. */
struct resolver *resolver_open(void);
void resolver_close(struct resolver *resolver);

/* The options --rom, --symbols and --sysroot. A file that is missing or has no usable line is
 * refused, and the resolver is then unchanged. */
int resolver_add_rom(struct resolver *resolver, const char *path, struct error *err);
int resolver_add_symbols(struct resolver *resolver, const char *path, struct error *err);
int resolver_set_sysroot(struct resolver *resolver, const char *path, struct error *err);

/* Lines for the user, in the order in which they arose: lines that a ROM file passed over, a
 * binary of another build. NULL past the last. More appear as binaries are first asked about. */
const char *resolver_warning(const struct resolver *resolver, size_t index);

/* The first six have the values of a recording's kinds of binary, and their offsets mean the same.
 */
enum resolver_kind {
    RESOLVER_FILE = 0,      /* offsets are file offsets */
    RESOLVER_KERNEL = 1,    /* run-time addresses */
    RESOLVER_MODULE = 2,    /* from the module's load address */
    RESOLVER_VDSO = 3,      /* from the start of its image */
    RESOLVER_ANONYMOUS = 4, /* run-time addresses */
    RESOLVER_SYMBIAN = 5,   /* from the first byte of code */
    /* Run-time addresses in user space that have no mapping; `path` is the process's name, so add
     * one for each name. Kernel addresses without a mapping belong to a RESOLVER_KERNEL. */
    RESOLVER_RAW = 100,
};

struct resolver_binary {
    uint32_t kind; /* enum resolver_kind */
    const char *path;
    struct identity identity; /* for the kernel, the recording's kernel identity */
    const char *arch;         /* of the recording */
    bool symbian;             /* the recording is of Nokia's profiler */
    uint64_t kernel_text;     /* of the recording: where _stext was, or 0 */
    /* The run-time address of offset 0 in one of its mappings (start less offset), or 0. */
    uint64_t load_address;
};

/* The binary's number, from 1; 0 when memory runs out. Every call adds a new binary. */
uint32_t resolver_add_binary(struct resolver *resolver, const struct resolver_binary *binary);
/* For a binary that is restated with more known. False when memory runs out. */
bool resolver_update_binary(struct resolver *resolver, uint32_t number,
                            const struct resolver_binary *description);

#define RESOLVER_UNNAMED_PREFIX "+0x"

struct resolver_line {
    const char *function; /* the inlined function, or in the last level the real one; may be "" */
    const char *file;
    uint32_t line;
};

/* What a recording carries. Of names that overlap the later wins; "" marks an unnamed function,
 * and so does RESOLVER_UNNAMED_PREFIX followed by the function's link-time address in hex.
 * False when memory runs out. */
bool resolver_add_name(struct resolver *resolver, uint32_t number, uint64_t offset, uint64_t size,
                       const char *name);
bool resolver_add_line(struct resolver *resolver, uint32_t number, uint64_t offset, uint32_t depth,
                       const struct resolver_line *line);

struct resolver_function {
    const char *name; /* demangled; "" when it has none: show it as BINARY+0xADDRESS */
    /* The path of the binary that a ROM file places here, or "". It overrides the recording's, and
     * can be set even when no function is found. */
    const char *binary_path;
    uint64_t offset; /* of its start, in the binary's offsets; with `binary_path`, its key */
    uint64_t size;
    uint64_t address; /* of its start at link time, as objdump shows it */
};

/* False when nothing is known to be there: show [unknown]. Pass a return address less one. */
bool resolver_find(struct resolver *resolver, uint32_t number, uint64_t offset,
                   struct resolver_function *function);

/* All the functions of a binary, named or not, by rising address. */
size_t resolver_function_count(struct resolver *resolver, uint32_t number);
struct resolver_function resolver_function_at(struct resolver *resolver, uint32_t number,
                                              size_t index);

enum {
    RESOLVER_MAX_INLINE_DEPTH = 32
};

/* Fills `lines` with the source position and then each call site through which it was inlined,
 * and returns their count: 0 without debug information. The first call for a binary is slow. */
size_t resolver_lines(struct resolver *resolver, uint32_t number, uint64_t offset,
                      struct resolver_line lines[RESOLVER_MAX_INLINE_DEPTH]);

struct resolver_instruction {
    uint64_t offset;
    uint64_t address; /* at link time */
    uint32_t size;
    const char *text; /* borrowed for the call */
};

/* Calls `visit` for each instruction of the function that holds `offset`; `visit` may ask for
 * lines. Fails, with the remedy, when the code or a disassembler for it is not at hand. */
int resolver_disassemble(struct resolver *resolver, uint32_t number, uint64_t offset,
                         void (*visit)(void *context, const struct resolver_instruction *),
                         void *context, struct error *err);

enum resolver_quality {
    RESOLVER_NO_NAMES,
    RESOLVER_SOME_NAMES, /* a stripped file's exports */
    RESOLVER_ALL_NAMES,
};

/* A place that was searched. */
struct resolver_attempt {
    const char *place;
    const char *outcome; /* "used", "missing", "stripped", "other build ID (1a2b...)"... */
};

/* Where a binary's names came from, or why it has none. */
struct resolver_account {
    enum resolver_quality quality;
    const char *source; /* a path, "the recording", or "" */
    const char *method; /* ".symtab", ".dynsym", "MiniDebugInfo", "ROM symbol file"..., or "" */
    const char *remedy; /* what would give more names, or "" */
    const struct resolver_attempt *attempts; /* borrowed until something is added */
    size_t attempt_count;
    bool
        has_code; /* the binary itself was found; it is not looked for if the recording has names */
};

struct resolver_account resolver_account(struct resolver *resolver, uint32_t number);

#endif
