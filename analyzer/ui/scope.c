#include "analyzer/ui/scope.h"

#include <string.h>

#include "analyzer/ui/names.h"
#include "base/hash_map.h"
#include "base/text.h"

enum {
    LABEL_NAME_WIDTH = 32
};

void scope_reset(struct scope *scope, const struct filter *filter)
{
    while (scope->count > 0)
        scope_remove(scope, scope->count - 1);
    scope->base = filter ? *filter : (struct filter){ 0 };
    scope->base_serial = ++scope->last_serial;

    if (filter && (filter->from_ns || filter->to_ns))
        scope_push(scope, (struct step){ .kind = STEP_TIME,
                                         .from_ns = filter->from_ns,
                                         .to_ns = filter->to_ns ? filter->to_ns : UINT64_MAX });
    for (size_t i = 0; i < scope->base.transform_count; i++)
        scope_push(scope,
                   (struct step){ .kind = STEP_TRANSFORM, .transform = scope->base.transforms[i] });
    scope->base.from_ns = 0;
    scope->base.to_ns = 0;
    scope->base.transform_count = 0;
}

size_t scope_find_rows(const struct scope *scope, enum key key)
{
    for (size_t i = 0; i < scope->count; i++) {
        if (scope->steps[i].kind == STEP_ROWS && scope->steps[i].key == key)
            return i;
    }
    return scope->count;
}

struct filter scope_filter(const struct scope *scope, enum key key)
{
    const size_t own_step = scope_find_rows(scope, key);
    struct filter filter = scope->base;

    for (size_t i = 0; i < scope->count; i++) {
        const struct step *step = &scope->steps[i];
        if (step->kind == STEP_TIME) {
            filter.from_ns = step->from_ns;
            filter.to_ns = step->to_ns == UINT64_MAX ? 0 : step->to_ns;
        } else if (step->kind == STEP_TRANSFORM) {
            filter.transforms[filter.transform_count++] = step->transform;
        } else if (i < own_step) {
            filter.sets[step->key] = &step->rows;
        }
    }
    return filter;
}

uint64_t scope_stamp(const struct scope *scope, enum key key, bool with_times)
{
    const size_t own_step = scope_find_rows(scope, key);
    uint64_t serials[SCOPE_MAX_STEPS + 1] = { scope->base_serial };
    size_t count = 1;

    for (size_t i = 0; i < scope->count; i++) {
        const enum step_kind kind = scope->steps[i].kind;
        if (kind == STEP_TIME ? with_times : kind != STEP_ROWS || i < own_step)
            serials[count++] = scope->steps[i].serial;
    }
    return hash_bytes(serials, count * sizeof *serials);
}

const struct step *scope_time(const struct scope *scope)
{
    for (size_t i = scope->count; i > 0; i--) {
        if (scope->steps[i - 1].kind == STEP_TIME)
            return &scope->steps[i - 1];
    }
    return NULL;
}

bool scope_push(struct scope *scope, struct step step)
{
    const struct step *last = scope->count > 0 ? &scope->steps[scope->count - 1] : NULL;

    if (step.kind == STEP_TIME && last && last->kind == STEP_TIME) {
        if (!step.origin)
            step.origin = last->origin;
        scope_remove(scope, scope->count - 1);
    }
    const size_t transforms = scope_filter(scope, BY_COUNT).transform_count;
    if (scope->count == SCOPE_MAX_STEPS ||
        (step.kind == STEP_TRANSFORM && transforms == FILTER_MAX_TRANSFORMS)) {
        id_set_deinit(&step.rows);
        return false;
    }
    step.serial = ++scope->last_serial;
    scope->steps[scope->count++] = step;
    return true;
}

void scope_remove(struct scope *scope, size_t index)
{
    id_set_deinit(&scope->steps[index].rows);
    scope->count--;
    memmove(&scope->steps[index], &scope->steps[index + 1],
            (scope->count - index) * sizeof scope->steps[0]);
}

void scope_leave_rows(struct scope *scope, enum key key)
{
    const size_t first = scope_find_rows(scope, key);

    for (size_t i = scope->count; i > first; i--) {
        if (scope->steps[i - 1].kind == STEP_ROWS)
            scope_remove(scope, i - 1);
    }
}

void scope_forget_functions(struct scope *scope)
{
    scope_leave_rows(scope, BY_FUNCTION);
    for (size_t i = scope->count; i > 0; i--) {
        const struct step *step = &scope->steps[i - 1];
        const enum transform_kind kind = step->transform.kind;
        if (step->kind == STEP_TRANSFORM && !step->transform.glob &&
            (kind == TRANSFORM_FOCUS || kind == TRANSFORM_CHARGE_FUNCTION))
            scope_remove(scope, i - 1);
    }
}

static void label_rows(struct step_label *label, const struct step *step,
                       const struct profile *profile)
{
    uint32_t id = 0;

    if (step->rows.count != 1) {
        text_format(label->text, sizeof label->text, "%zu checked", step->rows.count);
        return;
    }
    while (!id_set_has(&step->rows, id))
        id++;
    if (step->key == BY_CPU)
        text_format(label->text, sizeof label->text, "CPU %u", id);
    else
        text_copy(label->text, sizeof label->text,
                  name_shortened(name_of(profile, step->key, id), LABEL_NAME_WIDTH).text);
}

static void label_transform(struct step_label *label, const struct transform *transform,
                            const struct profile *profile)
{
    static const struct {
        const char *words;
        enum key key; /* of the name that follows them, or BY_COUNT */
    } kinds[] = {
        [TRANSFORM_FOCUS] = { "focus on ", BY_FUNCTION },
        [TRANSFORM_CHARGE_FUNCTION] = { "charged to callers: ", BY_FUNCTION },
        [TRANSFORM_CHARGE_BINARY] = { "charged to callers: ", BY_BINARY },
        [TRANSFORM_HIDE_KERNEL] = { "kernel hidden", BY_COUNT },
        [TRANSFORM_FOLD_RECURSION] = { "recursion folded", BY_COUNT },
        [TRANSFORM_SHOW_INLINED] = { "inlined shown", BY_COUNT },
    };
    const enum key key = kinds[transform->kind].key;
    const char *name = "";

    if (key != BY_COUNT)
        name = transform->glob ? transform->glob : name_of(profile, key, transform->id);
    text_format(label->text, sizeof label->text, "%s%s", kinds[transform->kind].words,
                name_shortened(name, LABEL_NAME_WIDTH).text);
}

struct step_label step_label(const struct step *step, const struct profile *profile)
{
    struct step_label label = { "the selection of time" };

    if (step->kind == STEP_ROWS)
        label_rows(&label, step, profile);
    else if (step->kind == STEP_TRANSFORM)
        label_transform(&label, &step->transform, profile);
    return label;
}
