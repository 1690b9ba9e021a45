#include "analyzer/ui/actions.h"

#include "base/array.h"
#include "base/term/term.h"

static const struct binding moving[] = {
    { ACTION_UP, { TERM_KEY_UP, 'k' }, NULL, "Move up" },
    { ACTION_DOWN, { TERM_KEY_DOWN, 'j' }, NULL, "Move down" },
    { ACTION_PAGE_UP, { TERM_KEY_PAGE_UP, TERM_CONTROL('B') }, NULL, "Move up a page" },
    { ACTION_PAGE_DOWN, { TERM_KEY_PAGE_DOWN, TERM_CONTROL('F') }, NULL, "Move down a page" },
    { ACTION_FIRST, { TERM_KEY_HOME, '^' }, NULL, "Go to the top" },
    { ACTION_LAST, { TERM_KEY_END, 'G' }, NULL, "Go to the bottom" },
    { ACTION_SEARCH, { '/' }, "Search", "Search, in any letter case" },
    { ACTION_NEXT_MATCH, { 'n' }, NULL, "Go to the next match" },
    { ACTION_PREVIOUS_MATCH, { 'N' }, NULL, "Go to the previous match" },
    { 0 },
};

static const struct binding rows[] = {
    { ACTION_DETAILS, { 'i' }, NULL, "Show every column of this row in full" },
    { 0 },
};

static const struct binding sorting[] = {
    { ACTION_SORT, { 's', TERM_KEY_F(6) }, "Sort", "Choose the column to sort by (or click it)" },
    { ACTION_REVERSE, { 'I' }, NULL, "Reverse the order" },
    { ACTION_FILTER_ROWS, { '\\', TERM_KEY_F(4) }, NULL, "Show only rows that hold a text" },
    { 0 },
};

static const struct binding timeline[] = {
    { ACTION_CURSOR_EARLIER, { TERM_KEY_LEFT, ',' }, NULL, "Move the time cursor left" },
    { ACTION_CURSOR_LATER, { TERM_KEY_RIGHT, '.' }, NULL, "Move the time cursor right" },
    { ACTION_CURSOR_MUCH_EARLIER, { '<' }, NULL, "Move it far left" },
    { ACTION_CURSOR_MUCH_LATER, { '>' }, NULL, "Move it far right" },
    { ACTION_SELECT_FROM, { '[' }, "] Time", "Start the selection at the cursor (or drag)" },
    { ACTION_SELECT_TO, { ']' }, NULL, "End the selection at the cursor" },
    { ACTION_EXTEND_EARLIER, { TERM_KEY_SHIFT_LEFT }, NULL, "Select leftwards from the cursor" },
    { ACTION_EXTEND_LATER, { TERM_KEY_SHIFT_RIGHT }, NULL, "Select rightwards from the cursor" },
    { ACTION_SELECT_TYPED, { 'r' }, NULL, "Type the range of time to select" },
    { ACTION_SELECT_NEXT_EVENT, { 'm' }, NULL, "Select up to the next mark or button" },
    { ACTION_SELECT_PREVIOUS_EVENT, { 'M' }, NULL, "Select back to the previous one" },
    { ACTION_ZOOM_IN, { '+', '=' }, NULL, "Zoom in (or turn the wheel over the graph)" },
    { ACTION_ZOOM_OUT, { '-', '_' }, NULL, "Zoom out" },
    { ACTION_ZOOM_SELECTION, { 'z' }, NULL, "Zoom to the selection" },
    { ACTION_ZOOM_ALL, { 'Z' }, NULL, "Zoom out to everything" },
    { ACTION_PER_CPU, { 'c' }, NULL, "Show the load combined, or per CPU" },
    { ACTION_GRAPH_SIZE, { 'g' }, NULL, "Make the graph tall, hidden or normal" },
    { 0 },
};

static const struct binding mining[] = {
    { ACTION_SOURCE, { 'a' }, NULL, "Show this function's source and disassembly" },
    { ACTION_NARROW_THREAD, { 't' }, NULL, "Narrow to this thread" },
    { ACTION_NARROW_BINARY, { 'd' }, NULL, "Narrow to this binary" },
    { ACTION_FOCUS, { 'f' }, NULL, "Focus on this function and what it calls" },
    { ACTION_CHARGE_FUNCTION, { 'p' }, NULL, "Charge this function to its callers" },
    { ACTION_CHARGE_BINARY, { 'P' }, NULL, "Charge this binary to its callers" },
    { ACTION_HIDE_KERNEL, { 'K' }, NULL, "Hide or show the kernel's frames" },
    { ACTION_FOLD_RECURSION, { 'R' }, NULL, "Fold or unfold recursion" },
    { ACTION_SHOW_INLINED, { 'L' }, NULL, "Show or hide inlined functions" },
    { ACTION_HIDE_IDLE, { 'H' }, NULL, "Hide or show idle time" },
    { ACTION_MEASURE, { 'w' }, NULL, "Switch between CPU time, waiting time and heap bytes" },
    { 0 },
};

static const struct binding recording[] = {
    { ACTION_NEXT_TAB, { TERM_KEY_TAB }, NULL, "Go to the next view" },
    { ACTION_PREVIOUS_TAB, { TERM_KEY_BACK_TAB }, NULL, "Go to the previous view" },
    { ACTION_NEXT_PAGE, { 'v' }, NULL, "Go to this view's next page" },
    { ACTION_RESET, { 'U' }, NULL, "Undo every selection, filter and zoom" },
    { ACTION_EXPORT, { 'x' }, "Export", "Export this table or the selection" },
    { ACTION_OPEN, { 'o' }, NULL, "Open other recordings" },
    { 0 },
};

static const struct binding general[] = {
    { ACTION_BACK, { TERM_KEY_ESCAPE, 'u', TERM_KEY_BACKSPACE }, NULL, "Undo one step" },
    { ACTION_ADD_FILES,
      { 'A', TERM_KEY_F(2) },
      NULL,
      "Add a ROM file, sysroot, symbols, source path or key map" },
    { ACTION_HELP, { '?', 'h', TERM_KEY_F(1) }, NULL, "Show this help" },
    /* The terminal layer acts on the control keys itself. */
    { ACTION_NONE, { TERM_CONTROL('L') }, NULL, "Repaint the screen" },
    { ACTION_CLOSE, { 'q' }, NULL, "Close this page; from a view, quit" },
    { ACTION_QUIT, { TERM_KEY_F(10), TERM_CONTROL('C') }, NULL, "Quit" },
    { 0 },
};

static const struct binding_group groups[] = {
    { "Timeline", FEATURE_TIMELINE, timeline },
    { "Moving", 0, moving },
    { "Rows", FEATURE_ROWS, rows },
    { "Order", FEATURE_SORTING, sorting },
    { "Functions and data mining", FEATURE_SAMPLES, mining },
    { "Recording", FEATURE_PROFILE, recording },
    { "General", 0, general },
};

const struct binding_group *binding_group_at(size_t index)
{
    return index < COUNT_OF(groups) ? &groups[index] : NULL;
}

static enum action find(const struct binding *bindings, uint32_t key)
{
    for (const struct binding *binding = bindings; binding && binding->help; binding++) {
        for (size_t i = 0; i < BINDING_MAX_KEYS && binding->keys[i]; i++) {
            if (binding->keys[i] == key)
                return binding->action;
        }
    }
    return ACTION_NONE;
}

bool bindings_hold(const struct binding *bindings, uint32_t key)
{
    return find(bindings, key) != ACTION_NONE;
}

enum action action_for_key(const struct binding *own, unsigned features, uint32_t key)
{
    enum action action = find(own, key);

    for (size_t i = 0; i < COUNT_OF(groups) && action == ACTION_NONE; i++) {
        if ((features & groups[i].needs) == groups[i].needs)
            action = find(groups[i].bindings, key);
    }
    return action;
}
