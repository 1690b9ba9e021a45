#include "device/unwind/cfi_cache.h"

#include <string.h>

#include "base/hash_map.h"

enum {
    NEAR_BYTES = 512 /* a stretch of code whose rows share a set */
};

static size_t set_of(uint32_t table, uint64_t address)
{
    return (size_t)(address / NEAR_BYTES + table * UINT64_C(0x632be5ab)) % CFI_CACHE_ROW_SETS;
}

static size_t slot_of(const struct buffer *program)
{
    return (size_t)(hash_bytes(program->bytes, program->size) % CFI_CACHE_ANSWERS);
}

const struct cfi_answer *cfi_cache_answer_at(const struct cfi_cache *cache, uint32_t table,
                                             uint64_t address)
{
    const struct cfi_kept_row *set = cache->rows[set_of(table, address)];

    for (const struct cfi_kept_row *row = set; row < set + CFI_CACHE_ROW_WAYS; row++) {
        const struct cfi_answer *answer = &cache->answers[row->stamp % CFI_CACHE_ANSWERS];
        if (row->table == table && address >= row->start && address < row->end)
            return answer->stamp == row->stamp ? answer : NULL;
    }
    return NULL;
}

const struct cfi_answer *cfi_cache_answer_to(const struct cfi_cache *cache,
                                             const struct buffer *program)
{
    const struct cfi_answer *answer = &cache->answers[slot_of(program)];
    const bool is_same = answer->stamp != 0 && answer->size == program->size &&
                         memcmp(answer->program, program->bytes, program->size) == 0;

    return is_same ? answer : NULL;
}

const struct cfi_answer *cfi_cache_put_answer(struct cfi_cache *cache, const struct buffer *program,
                                              const struct rule *rule)
{
    if (program->size > CFI_CACHE_PROGRAM_BYTES)
        return NULL;

    /* A stamp is the slot's number, plus the number of slots for each answer that it has held. */
    const size_t slot = slot_of(program);
    struct cfi_answer *answer = &cache->answers[slot];
    if (answer->stamp > UINT32_MAX - CFI_CACHE_ANSWERS)
        memset(cache, 0, sizeof(*cache));
    answer->stamp = (answer->stamp ? answer->stamp : (uint32_t)slot) + CFI_CACHE_ANSWERS;
    answer->size = (uint8_t)program->size;
    memcpy(answer->program, program->bytes, program->size);
    answer->rule = *rule;
    return answer;
}

void cfi_cache_put_row(struct cfi_cache *cache, struct cfi_row row, uint64_t address,
                       const struct cfi_answer *answer)
{
    struct cfi_kept_row *set = cache->rows[set_of(row.table, address)];

    if (row.table == 0 || row.end > UINT32_MAX || row.start > row.end)
        return;
    memmove(set + 1, set, (CFI_CACHE_ROW_WAYS - 1) * sizeof(*set));
    set[0] =
        (struct cfi_kept_row){ row.table, (uint32_t)row.start, (uint32_t)row.end, answer->stamp };
}
