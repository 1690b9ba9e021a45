/* One function between its callers and its callees. */
#include "analyzer/model/calls.h"
#include "analyzer/ui/names.h"
#include "analyzer/ui/screen.h"
#include "base/hash_map.h"
#include "base/text.h"

enum {
    TRAIL_LENGTH = 64
};

enum role {
    ROLE_CALLER,
    ROLE_CHOSEN,
    ROLE_CALLEE
};

struct calls_state {
    struct calls calls;
    struct groups groups;
    struct amount total;
    uint32_t function;
    struct hash_map shares;       /* of each row, in thousandths plus one */
    uint32_t trail[TRAIL_LENGTH]; /* the functions jumped from */
    size_t trail_length;
    size_t steps_at_jump; /* later steps are undone before the jump is */
};

static uint64_t tag_of(enum role role, uint32_t function)
{
    return (uint64_t)role << 32 | function;
}

static struct row_look look(const void *context, uint64_t tag)
{
    const struct calls_state *state = context;
    const enum role role = (enum role)(tag >> 32);
    const uint32_t share = hash_map_get(&state->shares, tag, 0);

    return (struct row_look){
        .style = { .bold = role == ROLE_CHOSEN },
        .colour = (uint8_t)(TERM_SERIES + role),
        .bar = (share - 1) / 1000.0,
        .indent = 2 * (int)role,
    };
}

static const struct group *group_of(const struct calls_state *state, uint32_t function)
{
    for (size_t i = 0; i < state->groups.rows.count; i++) {
        if (state->groups.rows.items[i].ids[BY_FUNCTION] == function)
            return &state->groups.rows.items[i];
    }
    return NULL;
}

static const struct group *heaviest_group(const struct calls_state *state)
{
    for (size_t i = 0; i < state->groups.rows.count; i++) {
        if (!state->groups.rows.items[i].idle)
            return &state->groups.rows.items[i];
    }
    return state->groups.rows.count > 0 ? state->groups.rows.items : NULL;
}

static void add_row(struct view *view, enum role role, uint32_t function, struct amount amount,
                    struct amount of_chosen)
{
    static const char *const roles[] = { "caller", "function", "callee" };
    struct calls_state *state = view->state;
    struct table *table = &view->grid.table;
    const double share = amount_percent(amount, of_chosen);

    if (!hash_map_put(&state->shares, tag_of(role, function), 0, 1 + (uint32_t)(share * 10)))
        table->failed = true;
    table_add_row(table, tag_of(role, function));
    table_put_text(table, roles[role]);
    table_put_real(table, share);
    table_put_real(table, amount_percent(amount, state->total));
    table_put_text(table, name_of(view->ui->profile, BY_FUNCTION, function));
    table_put_unsigned(table, amount.samples);
    table_put_text(table, name_of_binary_of(view->ui->profile, function));
}

/* The heaviest caller and callee lie next to the function. */
static bool fill(struct view *view, bool jumped)
{
    const struct column columns[] = {
        { "role", "Role", COLUMN_TEXT, false },
        { "share_percent", "Share", COLUMN_PERCENT, false },
        { "percent", "Of all", COLUMN_PERCENT, false },
        { "function", "Function", COLUMN_TEXT, false },
        { "samples", count_title(view->ui->scope.base.measure), COLUMN_NUMBER, false },
        { "binary", "Binary", COLUMN_TEXT, false },
    };
    struct calls_state *state = view->state;
    const struct call *calls = state->calls.rows.items;
    const struct group *chosen = group_of(state, state->function);

    table_add_columns(grid_begin(&view->grid), columns, COUNT_OF(columns));
    hash_map_clear(&state->shares);
    if (!chosen) {
        chosen = heaviest_group(state);
        jumped = true;
    }
    if (!chosen)
        return grid_end(&view->grid);
    state->function = chosen->ids[BY_FUNCTION];
    for (size_t i = state->calls.rows.count; i > 0; i--) {
        if (calls[i - 1].callee == state->function)
            add_row(view, ROLE_CALLER, calls[i - 1].caller, calls[i - 1].amount, chosen->total);
    }
    add_row(view, ROLE_CHOSEN, state->function, chosen->total, chosen->total);
    for (size_t i = 0; i < state->calls.rows.count; i++) {
        if (calls[i].caller == state->function)
            add_row(view, ROLE_CALLEE, calls[i].callee, calls[i].amount, chosen->total);
    }
    if (!grid_end(&view->grid))
        return false;
    if (jumped || !view->grid.moved) {
        grid_go_to_tag(&view->grid, tag_of(ROLE_CHOSEN, state->function));
        view->grid.centre = true;
    }
    return true;
}

static void deinit(struct view *view)
{
    struct calls_state *state = view->state;

    calls_deinit(&state->calls);
    groups_deinit(&state->groups);
    hash_map_deinit(&state->shares);
}

static bool refresh(struct view *view)
{
    struct calls_state *state = view->state;
    const struct grouping grouping = { .keys = { BY_FUNCTION }, .count = 1 };
    struct selection *selection = view_open_selection(view);

    if (!selection)
        return false;
    view->grid.style = (struct grid_style){ .name_column = "function",
                                            .shortens_names = true,
                                            .bars = true,
                                            .look = look,
                                            .context = state };
    deinit(view);
    state->total = selection_total(selection);
    if (state->function == ID_IDLE)
        state->function = ID_NONE;
    const bool made =
        view_explain_no_samples(view, selection, true) ||
        (calls_init(&state->calls, selection) && groups_init(&state->groups, selection, &grouping));
    selection_close(selection);
    return made && fill(view, false);
}

static void enter(struct view *view)
{
    struct calls_state *state = view->state;

    state->function = view->ui->function;
    state->trail_length = 0;
    view->grid.moved = false;
    view->stamp = 0;
}

static struct subject subject(const struct view *view)
{
    uint64_t tag = ID_NONE;

    grid_current(&view->grid, &tag);
    return subject_of_function(view->ui->profile, (uint32_t)tag);
}

static void draw_graph(struct view *view, struct area area)
{
    const struct calls_state *state = view->state;

    graph_draw_function(view->ui, area, state->function);
}

static void describe(const struct view *view, char *out, size_t size)
{
    const struct calls_state *state = view->state;
    const struct group *chosen = group_of(state, state->function);

    if (chosen)
        text_format(out, size, "%.1f%% self, %.1f%% with callees: %s",
                    amount_percent(chosen->self, state->total),
                    amount_percent(chosen->total, state->total),
                    name_of(view->ui->profile, BY_FUNCTION, state->function));
}

static void jump(struct view *view, uint32_t function)
{
    struct calls_state *state = view->state;

    state->function = function;
    if (!fill(view, true))
        view->stamp = 0;
}

static bool act(struct view *view, enum action action)
{
    struct calls_state *state = view->state;
    const uint32_t function = view_subject(view).function;

    if (action == ACTION_ENTER && function != ID_NONE && function != state->function) {
        if (state->trail_length < TRAIL_LENGTH)
            state->trail[state->trail_length++] = state->function;
        state->steps_at_jump = view->ui->scope.count;
        jump(view, function);
        return true;
    }
    if (action == ACTION_BACK && state->trail_length > 0 && !*view->ui->search &&
        view->ui->scope.count <= state->steps_at_jump) {
        jump(view, state->trail[--state->trail_length]);
        return true;
    }
    return false;
}

static const struct binding bindings[] = {
    { ACTION_ENTER, { TERM_KEY_ENTER }, "Jump", "Jump to this caller or callee; Esc jumps back" },
    { ACTION_SOURCE, { 'a' }, "Source", "Show this function's source and disassembly" },
    { ACTION_FOCUS, { 'f' }, "Focus", "Focus on this function and what it calls" },
    { ACTION_CHARGE_FUNCTION, { 'p' }, "Charge", "Charge this function to its callers" },
    { 0 },
};

const struct view_ops calls_view = {
    .tab = "Calls",
    .title = "Callers and callees",
    .key = '4',
    .features = FEATURE_PROFILE | FEATURE_TIMELINE | FEATURE_ROWS | FEATURE_SAMPLES,
    .bindings = bindings,
    .state_size = sizeof(struct calls_state),
    .refresh = refresh,
    .deinit = deinit,
    .enter = enter,
    .draw_graph = draw_graph,
    .describe = describe,
    .act = act,
    .subject = subject,
};
