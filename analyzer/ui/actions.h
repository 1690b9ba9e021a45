/* Keys map to named actions. The help page and the bottom line are made from the same tables. */
#ifndef ANALYZER_UI_ACTIONS_H
#define ANALYZER_UI_ACTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum action {
    ACTION_NONE,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_ENTER,
    ACTION_CHECK,
    ACTION_CHECK_ALL,
    ACTION_UNFOLD,
    ACTION_FOLD,
    ACTION_UNFOLD_ALL,
    ACTION_FOLD_ALL,
    ACTION_NEXT_SAMPLED,
    ACTION_PREVIOUS_SAMPLED,
    ACTION_EDIT,
    ACTION_BASELINE,
    ACTION_THRESHOLD,

    ACTION_SEARCH,
    ACTION_FIRST_MATCH, /* follows a search; it has no key */
    ACTION_NEXT_MATCH,
    ACTION_PREVIOUS_MATCH,
    ACTION_FILTER_ROWS,
    ACTION_SORT,
    ACTION_REVERSE,
    ACTION_DETAILS,

    ACTION_CURSOR_EARLIER,
    ACTION_CURSOR_LATER,
    ACTION_CURSOR_MUCH_EARLIER,
    ACTION_CURSOR_MUCH_LATER,
    ACTION_EXTEND_EARLIER,
    ACTION_EXTEND_LATER,
    ACTION_SELECT_FROM,
    ACTION_SELECT_TO,
    ACTION_SELECT_TYPED,
    ACTION_SELECT_NEXT_EVENT,
    ACTION_SELECT_PREVIOUS_EVENT,
    ACTION_ZOOM_IN,
    ACTION_ZOOM_OUT,
    ACTION_ZOOM_SELECTION,
    ACTION_ZOOM_ALL,
    ACTION_PER_CPU,
    ACTION_GRAPH_SIZE,

    ACTION_SOURCE,
    ACTION_NARROW_THREAD,
    ACTION_NARROW_BINARY,
    ACTION_FOCUS,
    ACTION_CHARGE_FUNCTION,
    ACTION_CHARGE_BINARY,
    ACTION_HIDE_KERNEL,
    ACTION_FOLD_RECURSION,
    ACTION_SHOW_INLINED,
    ACTION_HIDE_IDLE,
    ACTION_MEASURE,

    ACTION_BACK,
    ACTION_RESET,
    ACTION_NEXT_TAB,
    ACTION_PREVIOUS_TAB,
    ACTION_NEXT_PAGE,
    ACTION_OPEN,
    ACTION_ADD_FILES,
    ACTION_EXPORT,
    ACTION_HELP,
    ACTION_CLOSE,
    ACTION_QUIT,
    ACTION_COUNT
};

enum {
    BINDING_MAX_KEYS = 3
};

/* Lists of bindings end with a zeroed one. */
struct binding {
    enum action action;
    uint32_t keys[BINDING_MAX_KEYS];
    const char *hint; /* for the bottom line, or NULL */
    const char *help;
};

/* What a view has, and so which shared keys work in it. */
enum feature {
    FEATURE_PROFILE = 1, /* it shows the open recording */
    FEATURE_TIMELINE = 2,
    FEATURE_ROWS = 4,
    FEATURE_SORTING = 8, /* its rows stand alone, so that they can be sorted and filtered */
    FEATURE_SAMPLES = 16,
};

struct binding_group {
    const char *title;
    unsigned needs; /* enum feature */
    const struct binding *bindings;
};

/* The keys that views share. NULL past the last. */
const struct binding_group *binding_group_at(size_t index);
/* `bindings` may be NULL. */
bool bindings_hold(const struct binding *bindings, uint32_t key);
/* The view's own bindings, which may be NULL, come before the shared ones. */
enum action action_for_key(const struct binding *own, unsigned features, uint32_t key);

#endif
