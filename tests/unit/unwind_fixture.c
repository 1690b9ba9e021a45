#include "tests/unit/unwind_fixture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

enum {
    CODE_OFFSET = 0x400,
    MAPPED_BYTES = 0x1000,
};

static void clear(struct fixture *fixture)
{
    unwind_close(fixture->unwinder);
    file_close(&fixture->fd);
    ARRAY_DEINIT(&fixture->functions);
    buffer_deinit(&fixture->exidx);
    *fixture = (struct fixture){ .fd = -1, .stack_size = FIXTURE_STACK_BYTES };
}

int fixture_set_up(void **state)
{
    struct fixture *fixture = calloc(1, sizeof(*fixture));

    if (!fixture)
        return -1;
    fixture->fd = -1;
    *state = fixture;
    return 0;
}

int fixture_tear_down(void **state)
{
    clear(*state);
    free(*state);
    return 0;
}

struct fixture *fixture_for(void **state, enum rule_machine machine)
{
    struct fixture *fixture = *state;

    clear(fixture);
    fixture->machine = machine;
    fixture->identity = identity_make(IDENTITY_BUILD_ID, "fixture", 7);
    return fixture;
}

void fixture_code(struct fixture *fixture, uint32_t place, const char *units)
{
    while (*units) {
        char *end;
        const unsigned long unit = strtoul(units, &end, 16);
        const size_t size = (size_t)(end - units) / 2;
        memcpy(fixture->code + place, &unit, size);
        place += (uint32_t)size;
        units = end + strspn(end, " ");
    }
}

void fixture_describe(struct fixture *fixture, struct fixture_function function)
{
    struct fixture_function *slot = ARRAY_PUSH(&fixture->functions);

    if (!slot)
        abort();
    *slot = function;
}

void fixture_exidx(struct fixture *fixture, uint32_t place, uint32_t word)
{
    buffer_put_le32(&fixture->exidx, place);
    buffer_put_le32(&fixture->exidx, word);
}

void fixture_put(struct fixture *fixture, size_t offset, uint64_t word)
{
    memcpy(fixture->stack + offset, &word, rule_abi_of(fixture->machine)->word_size);
}

void fixture_install(struct fixture *fixture, const void *bytes, size_t size)
{
    file_close(&fixture->fd);
    fixture->fd = memfd_create("fixture", MFD_CLOEXEC);
    if (fixture->fd < 0 || file_write_all(fixture->fd, bytes, size) < 0)
        abort();
    fixture->binary++;
}

static bool find_mapping(void *context, void *process, uint64_t address, struct unwind_mapping *out)
{
    struct fixture *fixture = context;

    (void)process;
    *out = (struct unwind_mapping){ .start = FIXTURE_JIT_AT, .handle = fixture };
    if (address < FIXTURE_JIT_AT) {
        out->start = FIXTURE_LOADED_AT - CODE_OFFSET;
        out->binary = fixture->binary;
        out->identity = &fixture->identity;
    }
    out->end = out->start + MAPPED_BYTES;
    return address >= out->start && address < out->end;
}

static int open_binary(void *context, void *process, uint32_t binary)
{
    struct fixture *fixture = context;

    (void)process;
    (void)binary;
    fixture->files_opened++;
    return fixture->refuses_file ? -1 : fcntl(fixture->fd, F_DUPFD_CLOEXEC, 0);
}

static void warn(void *context, const char *text)
{
    struct fixture *fixture = context;

    fixture->warnings += strstr(text, "piview mksym") != NULL;
}

static void prepare(struct fixture *fixture)
{
    const struct unwind_host host = {
        .context = fixture, .find_mapping = find_mapping, .open_binary = open_binary, .warn = warn
    };
    struct error err;

    if (fixture->fd < 0) {
        struct buffer file = { 0 };
        fixture_encode(fixture, &file);
        fixture_install(fixture, file.bytes, file.size);
        buffer_deinit(&file);
    }
    if (!fixture->unwinder)
        fixture->unwinder = unwind_open(&host, fixture->rule_dir, &err);
    if (!fixture->unwinder)
        abort();
}

void fixture_unwind(struct fixture *fixture, uint64_t pc, size_t sp_offset)
{
    const struct unwind_sample sample = { .registers = &fixture->registers,
                                          .in_kernel = fixture->in_kernel,
                                          .stack = fixture->stack + sp_offset,
                                          .stack_size = fixture->stack_size - sp_offset };

    prepare(fixture);
    fixture->registers.machine = (uint8_t)fixture->machine;
    fixture->registers.pc = pc;
    fixture->registers.sp = STACK(sp_offset);
    fixture->registers.values[rule_abi_of(fixture->machine)->sp] = STACK(sp_offset);
    fixture->result =
        unwind_stack(fixture->unwinder, &sample, fixture->frames, COUNT_OF(fixture->frames));
}

struct fixture_addresses fixture_addresses(const struct fixture *fixture)
{
    struct fixture_addresses addresses = { { 0 } };

    for (size_t i = 0; i < fixture->result.count; i++)
        addresses.items[i] = fixture->frames[i].address;
    return addresses;
}
