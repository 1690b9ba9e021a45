/* The actions on the thread, binary or function under the cursor, and on what is measured. */
#include "analyzer/model/exact_series.h"
#include "analyzer/ui/screen.h"

/* False, with a message, when the cursor is not on such a thing. */
static bool has_subject(struct ui *ui, uint32_t id, enum key key)
{
    if (id == ID_NONE)
        ui_warn(ui, "The cursor is not on a %s. Choose one in %s.", key_name(key),
                key == BY_THREAD ? "1 Threads" : "3 Functions");
    return id != ID_NONE;
}

static bool has_stacks(struct ui *ui)
{
    if (ui->scope.base.measure != MEASURE_CPU || profile_totals(ui->profile)->has_stacks ||
        profile_has_heap(ui->profile) || profile_has_exact_calls(ui->profile))
        return true;
    ui_warn(ui, "That needs call stacks. Record with piprof --calls.");
    return false;
}

static void narrow(struct ui *ui, enum key key, uint32_t id)
{
    struct id_set rows = { 0 };

    if (!has_subject(ui, id, key) || !id_set_put(&rows, id, true))
        return;
    /* A table is never narrowed by its own rows, so the result shows in another. */
    if (ui_narrow(ui, key, rows) && view_table_key(ui->current) == key)
        ui_show(ui, ui_view(ui, &functions_view));
}

static void push_transform(struct ui *ui, enum transform_kind kind, uint32_t id)
{
    ui_push_step(ui,
                 (struct step){ .kind = STEP_TRANSFORM, .transform = { .kind = kind, .id = id } });
}

static void mine(struct ui *ui, enum transform_kind kind, enum key key, uint32_t id)
{
    if (has_subject(ui, id, key) && has_stacks(ui))
        push_transform(ui, kind, id);
}

static void toggle(struct ui *ui, enum transform_kind kind)
{
    for (size_t i = 0; i < ui->scope.count; i++) {
        const struct step *step = &ui->scope.steps[i];
        if (step->kind == STEP_TRANSFORM && step->transform.kind == kind) {
            scope_remove(&ui->scope, i);
            return;
        }
    }
    if (kind == TRANSFORM_SHOW_INLINED || has_stacks(ui))
        push_transform(ui, kind, 0);
}

static void next_measure(struct ui *ui)
{
    const struct profile_totals *totals = profile_totals(ui->profile);
    enum measure measure = ui->scope.base.measure;

    do
        measure = (measure + 1) % MEASURE_COUNT;
    while (measure != MEASURE_CPU && totals->samples[measure] == 0);
    if (measure == ui->scope.base.measure)
        ui_warn(ui, "This recording has only CPU time. Record with piprof --off-cpu.");
    else if (measure == MEASURE_OFF_CPU)
        ui_say(ui, "Every wait ends in the kernel. K charges it to the function that waited.");
    ui->scope.base.measure = measure;
    ui_invalidate(ui);
}

static void toggle_idle(struct ui *ui)
{
    if (!profile_totals(ui->profile)->whole_system && !ui->scope.base.hide_idle) {
        ui_say(ui, "Only a recording of the whole system has idle time.");
        return;
    }
    ui->scope.base.hide_idle = !ui->scope.base.hide_idle;
    ui_invalidate(ui);
}

bool mining_act(struct ui *ui, enum action action)
{
    const struct subject subject = view_subject(ui->current);

    switch (action) {
    case ACTION_SOURCE:
        if (has_subject(ui, subject.function, BY_FUNCTION))
            ui_show(ui, ui_view(ui, &source_view));
        return true;
    case ACTION_NARROW_THREAD:
        narrow(ui, BY_THREAD, subject.thread);
        return true;
    case ACTION_NARROW_BINARY:
        narrow(ui, BY_BINARY, subject.binary);
        return true;
    case ACTION_FOCUS:
        mine(ui, TRANSFORM_FOCUS, BY_FUNCTION, subject.function);
        return true;
    case ACTION_CHARGE_FUNCTION:
        mine(ui, TRANSFORM_CHARGE_FUNCTION, BY_FUNCTION, subject.function);
        return true;
    case ACTION_CHARGE_BINARY:
        mine(ui, TRANSFORM_CHARGE_BINARY, BY_BINARY, subject.binary);
        return true;
    case ACTION_HIDE_KERNEL:
        toggle(ui, TRANSFORM_HIDE_KERNEL);
        return true;
    case ACTION_FOLD_RECURSION:
        toggle(ui, TRANSFORM_FOLD_RECURSION);
        return true;
    case ACTION_SHOW_INLINED:
        toggle(ui, TRANSFORM_SHOW_INLINED);
        return true;
    case ACTION_HIDE_IDLE:
        toggle_idle(ui);
        return true;
    case ACTION_MEASURE:
        next_measure(ui);
        return true;
    default:
        return false;
    }
}
