/* The keys, from the bindings themselves. */
#include "analyzer/ui/document.h"
#include "analyzer/ui/screen.h"
#include "base/text.h"

enum {
    KEYS_WIDTH = 20
};

/* Leaves out the keys that the view `over`, unless NULL, has taken for something else. */
static void add_bindings(struct view *view, const struct binding *bindings,
                         const struct view_ops *over)
{
    for (const struct binding *binding = bindings; binding->help; binding++) {
        char keys[64] = "";
        for (size_t i = 0; i < BINDING_MAX_KEYS && binding->keys[i]; i++) {
            if (!over || !bindings_hold(over->bindings, binding->keys[i]))
                text_append(keys, sizeof keys, "%s%s", *keys ? " " : "",
                            term_key_name(binding->keys[i]).text);
        }
        if (*keys)
            document_line(view, TERM_DEFAULT, keys, binding->help);
    }
}

static void add_first_steps(struct view *view)
{
    document_heading(view, "From a slow moment to its source line");
    document_line(view, TERM_DEFAULT, "m", "Select from one key press or mark to the next");
    document_line(view, TERM_DEFAULT, "[ Right ]",
                  "Or select any time; so does a drag in the graph");
    document_line(view, TERM_DEFAULT, "3 a",
                  "List the functions that ran then, and open the source");
}

static void add_views(struct view *view)
{
    document_heading(view, "Views (v goes through the pages of each)");
    for (size_t i = 0; view_ops_at(i) && view_ops_at(i)->key;) {
        const uint32_t key = view_ops_at(i)->key;
        char pages[256] = "";
        for (; view_ops_at(i) && view_ops_at(i)->key == key; i++)
            text_append(pages, sizeof pages, "%s%s", *pages ? ", " : "", view_ops_at(i)->title);
        document_line(view, TERM_DEFAULT, term_key_name(key).text, pages);
    }
}

static void add_shared(struct view *view, const struct view_ops *from, bool available)
{
    for (size_t i = 0; binding_group_at(i); i++) {
        const struct binding_group *group = binding_group_at(i);
        char title[128];
        if (((from->features & group->needs) == group->needs) != available)
            continue;
        text_format(title, sizeof title, "%s%s", available ? "" : "Elsewhere: ", group->title);
        document_heading(view, title);
        add_bindings(view, group->bindings, available ? from : NULL);
    }
}

static void add_other_views(struct view *view, const struct view_ops *from)
{
    for (size_t i = 0; view_ops_at(i); i++) {
        const struct binding *bindings = view_ops_at(i)->bindings;
        bool listed = !bindings || bindings == from->bindings;
        char title[256] = "Elsewhere:";
        for (size_t j = 0; view_ops_at(j) && !listed; j++) {
            if (view_ops_at(j)->bindings != bindings)
                continue;
            listed = j < i;
            text_append(title, sizeof title, "%s %s", j == i ? "" : ",", view_ops_at(j)->title);
        }
        if (!listed) {
            document_heading(view, title);
            add_bindings(view, bindings, NULL);
        }
    }
}

static bool refresh(struct view *view)
{
    const struct view_ops *from = view->opener->ops;

    document_begin(view, KEYS_WIDTH);
    add_first_steps(view);
    if (from->bindings) {
        document_heading(view, from->title);
        add_bindings(view, from->bindings, NULL);
    }
    add_views(view);
    add_shared(view, from, true);
    add_shared(view, from, false);
    add_other_views(view, from);
    return grid_end(&view->grid);
}

static void enter(struct view *view)
{
    view_clear(view);
}

static bool act(struct view *view, enum action action)
{
    if (action != ACTION_HELP)
        return document_act(view, action);
    ui_close_view(view->ui);
    return true;
}

const struct view_ops help_view = {
    .tab = "Help",
    .title = "Help",
    .state_size = sizeof(struct document),
    .refresh = refresh,
    .enter = enter,
    .draw = document_draw,
    .act = act,
};
