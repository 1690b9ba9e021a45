/* Folded stacks: "process;outermost;..;leaf COUNT", one line for each distinct text, sorted. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/export/formats.h"
#include "base/buffer.h"

struct line {
    const char *stack;
    uint64_t weight;
};

struct folder {
    struct string_pool stacks; /* numbered as the lines are, from 1 */
    ARRAY(struct line) lines;
    struct hash_map numbers; /* by process and path, so that each text is made once */
    struct id_list frames;
    struct buffer text;
};

/* A semicolon within a name, as in Java's and Rust's types, would split its frame. */
static void put_frame(struct buffer *text, const char *name)
{
    if (text->size > 0)
        buffer_put_u8(text, ';');
    for (name = *name ? name : UNKNOWN_NAME; *name; name++)
        buffer_put_u8(text, (uint8_t)(*name == ';' ? ':' : *name));
}

/* 0 when memory runs out. */
static uint32_t line_number(struct folder *folder, const struct selection *selection,
                            const struct entry *entry)
{
    const uint32_t process = profile_thread(selection->profile, entry->site.thread)->process;
    uint32_t number = hash_map_get(&folder->numbers, process, entry->path);

    if (number != 0 || !selection_unfold(selection, entry->path, &folder->frames))
        return number;
    folder->text.size = 0;
    put_frame(&folder->text, profile_process(selection->profile, process)->name);
    for (size_t i = 0; i < folder->frames.ids.count; i++)
        put_frame(&folder->text, export_function(selection, folder->frames.ids.items[i])->name);
    buffer_put_u8(&folder->text, '\0');

    number = folder->text.failed ? 0 : string_pool_add(&folder->stacks, (char *)folder->text.bytes);
    if (number == 0 || (number > folder->lines.count && !ARRAY_PUSH(&folder->lines)))
        return 0;
    folder->lines.items[number - 1].stack = string_pool_text(&folder->stacks, number);
    return hash_map_put(&folder->numbers, process, entry->path, number) ? number : 0;
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(((const struct line *)left)->stack, ((const struct line *)right)->stack);
}

bool export_folded(FILE *out, struct selection *selection)
{
    const uint64_t unit = export_unit(selection);
    struct folder folder = { 0 };
    const struct grouping by_process = { { BY_PROCESS }, 1 };
    struct entries entries = { 0 };
    bool good = selection_sum_pairs(selection, &by_process, &entries);

    for (size_t i = 0; good && i < entries.list.count; i++) {
        const uint32_t number = line_number(&folder, selection, &entries.list.items[i]);
        good = number != 0 && number <= folder.lines.count;
        if (good)
            folder.lines.items[number - 1].weight += entries.list.items[i].amount.weight;
    }
    if (good)
        ARRAY_SORT(&folder.lines, compare_lines);
    for (size_t i = 0; good && i < folder.lines.count; i++)
        fprintf(out, "%s %" PRIu64 "\n", folder.lines.items[i].stack,
                export_count(folder.lines.items[i].weight, unit));

    ARRAY_DEINIT(&entries.list);
    string_pool_deinit(&folder.stacks);
    ARRAY_DEINIT(&folder.lines);
    hash_map_deinit(&folder.numbers);
    ARRAY_DEINIT(&folder.frames.ids);
    buffer_deinit(&folder.text);
    return good;
}
