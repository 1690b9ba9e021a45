/* What the recorder reads of a program that has libpiprof.so in it: the shared memory, which the
 * program may write over between any two readings, and its own memory in the search for leaks.
 * The input is a byte of options, then steps: a kind, a 16-bit offset, and bytes after their
 * length. Whatever the program does, the recording must go on and be whole. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "device/sampler/preload/freeze.h"
#include "device/sampler/preload/leaks.h"
#include "device/sampler/preload/reading.h"
#include "device/sampler/preload/remote.h"
#include "format/reader.h"
#include "format/writer.h"
#include "tests/fuzz/fuzz.h"

enum option {
    OPTION_32_BITS = 1 << 0,
    OPTION_KILLED = 1 << 1,
    OPTION_NO_PAGE_STATES = 1 << 2,
};

enum step {
    STEP_WRITE_SHARED,
    STEP_WRITE_OWN,
    STEP_READ,
    STEP_RESTATE,
    STEP_GROW,
    STEP_KINDS,
};

enum {
    PID = 1 << 30, /* no real process has it */
    CODE_START = 0x1000,
    CODE_END = 0x2000,
    MEMORY_START = 0x100000, /* where glibc could have an arena of a 32-bit program */
    MEMORY_BYTES = 4 * REMOTE_PAGE_BYTES,
    STACK_POINTER = MEMORY_START + MEMORY_BYTES - 256,
    MOST_SHARED_BYTES = 256 << 10,
    CLOCK_STEP_S = 10, /* which soon ends a search through a block of a terabyte */
};

/* The program, made up. These functions take the place of remote.c and freeze.c, and the linker's
 * --wrap puts the clock in the place of the real one. */

struct remote {
    uint8_t options;
    uint64_t now_ns;
    FILE *maps;
    uint8_t memory[MEMORY_BYTES];
};

static struct remote program;

uint64_t made_up_now_ns(void) __asm__("__wrap_clock_now_ns");

uint64_t made_up_now_ns(void)
{
    program.now_ns += program.maps ? CLOCK_STEP_S * NS_PER_S : NS_PER_MS;
    return program.now_ns;
}

struct remote *remote_open(uint32_t pid, uint32_t tid)
{
    static char maps[] = "100000-102000 rw-p 00000000 00:00 0 \n"
                         "102000-103000 rw-p 00000000 08:01 7 /lib/libc.so.6\n"
                         "103000-104000 rw-p 00000000 00:00 0 [stack]\n";

    FUZZ_REQUIRE(pid == PID && tid == PID);
    program.maps = fmemopen(maps, sizeof maps - 1, "r");
    FUZZ_REQUIRE(program.maps != NULL);
    return &program;
}

void remote_close(struct remote *remote)
{
    fclose(remote->maps);
    remote->maps = NULL;
}

FILE *remote_maps(const struct remote *remote)
{
    return remote->maps;
}

static bool is_mapped(uint64_t address, size_t size)
{
    return size <= MEMORY_BYTES && address - MEMORY_START <= MEMORY_BYTES - size;
}

enum page_state remote_page_state(struct remote *remote, uint64_t address)
{
    if (remote->options & OPTION_NO_PAGE_STATES)
        return PAGE_UNKNOWN;
    return is_mapped(address, 1) ? PAGE_PRIVATE : PAGE_UNTOUCHED;
}

const uint8_t *remote_page(struct remote *remote, uint64_t address)
{
    const uint64_t start = address - address % REMOTE_PAGE_BYTES;

    return is_mapped(start, REMOTE_PAGE_BYTES) ? remote->memory + (start - MEMORY_START) : NULL;
}

bool remote_read(const struct remote *remote, uint64_t address, void *out, size_t size)
{
    if (!is_mapped(address, size))
        return false;
    memcpy(out, remote->memory + (address - MEMORY_START), size);
    return true;
}

void freeze_init(struct freeze *freeze, uint32_t pid, uint32_t spared_tid)
{
    FUZZ_REQUIRE(pid == PID && spared_tid == PID);
    *freeze = (struct freeze){ 0 };
}

void freeze_deinit(struct freeze *freeze)
{
    ARRAY_DEINIT(&freeze->threads);
}

/* The recording */

static int put_record(void *writer, const struct record *record, struct error *err)
{
    return writer_put(writer, record, err);
}

static int append_frame(void *file, const struct frame *frame, struct error *err)
{
    (void)err;
    frame_put(file, frame);
    return 0;
}

static int drop_record(void *context, const struct record *record, struct error *err)
{
    (void)context;
    (void)record;
    (void)err;
    return 0;
}

static void check_whole(const struct buffer *file)
{
    struct reader *reader = reader_open((struct record_sink){ drop_record, NULL });
    struct error err;

    FUZZ_REQUIRE(reader != NULL && reader_feed(reader, file->bytes, file->size, &err) == 0);
    FUZZ_REQUIRE(reader_finish(reader, &err) == 0 && reader_totals(reader).damaged_bytes == 0);
    reader_close(reader);
}

/* The recorder */

static void add_mapping(struct client *client)
{
    static const struct record_binary binary = { .id = 1, .kind = BINARY_FILE, .path = "/app" };
    struct client_mapping *mapping = arena_alloc(&client->arena, sizeof *mapping);
    struct client_mapping **slot = ARRAY_PUSH(&client->mappings);

    FUZZ_REQUIRE(mapping != NULL && slot != NULL);
    *mapping = (struct client_mapping){ .record = { .id = 1,
                                                    .process = &client->process.record,
                                                    .binary = &binary,
                                                    .start = CODE_START,
                                                    .length = CODE_END - CODE_START },
                                        .from = CODE_START,
                                        .to = CODE_END };
    *slot = mapping;
}

static void write_over(void *memory, size_t size, size_t offset, struct cursor bytes)
{
    if (offset < size)
        memcpy((uint8_t *)memory + offset, bytes.at, MIN_OF(bytes.left, size - offset));
}

static void take_step(struct client *client, struct cursor *in)
{
    const uint8_t step = cursor_u8(in) % STEP_KINDS;
    const size_t offset = cursor_le16(in);
    const struct cursor bytes = fuzz_take_part(in);

    if (step == STEP_WRITE_SHARED)
        write_over((void *)(uintptr_t)client->file.header, client->file.size, offset, bytes);
    else if (step == STEP_WRITE_OWN)
        write_over(program.memory, sizeof program.memory, offset, bytes);
    else if (step != STEP_GROW)
        reading_store(client, step == STEP_READ ? TRACE_DUE : TRACE_RESTATE, clock_now_ns());
    else if (client->file.size < MOST_SHARED_BYTES)
        shared_file_grow(&client->file);
}

static void follow_program(struct journal *journal, struct cursor in)
{
    const struct process process = { .record = { 1, PID, "app" }, .name = "app" };
    struct tasks tasks = { .journal = journal };
    struct client_host host = { &tasks, journal, .traces = SHARED_HEAP | SHARED_INSTRUMENT };
    struct client *client = client_open(&host, &process);

    FUZZ_REQUIRE(client != NULL);
    client->word_size = program.options & OPTION_32_BITS ? 4 : 8;
    add_mapping(client);
    while (in.left > 0 && !in.failed)
        take_step(client, &in);
    reading_store(client, TRACE_LAST, clock_now_ns());
    if (program.options & OPTION_KILLED)
        leaks_forgo(client);
    else
        leaks_search(client, PID, STACK_POINTER);
    client_close(client);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    struct buffer file = { 0 };
    struct writer *writer = writer_open((struct frame_sink){ append_frame, &file });
    struct journal journal = { .sink = { put_record, writer } };
    struct error err;

    FUZZ_REQUIRE(writer != NULL);
    program = (struct remote){ .options = cursor_u8(&in) };
    frame_put_preamble(&file);
    journal_begin(&journal, &(struct record_header){ .period_ns = NS_PER_MS, .cpus = 1 },
                  &(struct record_start){ 0 });
    follow_program(&journal, in);
    FUZZ_REQUIRE(!journal.failed && writer_flush(writer, &err) == 0);
    writer_close(writer);
    check_whole(&file);
    buffer_deinit(&file);
    return 0;
}
