#include "analyzer/ui/grid.h"

#include <string.h>

#include "base/text.h"

void grid_deinit(struct grid *grid)
{
    table_deinit(&grid->table);
    ARRAY_DEINIT(&grid->shown);
    *grid = (struct grid){ 0 };
}

uint64_t grid_tag_at(const struct grid *grid, size_t position)
{
    return grid->table.tags.items[grid->shown.items[position]];
}

bool grid_current(const struct grid *grid, uint64_t *tag)
{
    if (grid->cursor >= grid->shown.count)
        return false;
    *tag = grid_tag_at(grid, grid->cursor);
    return *tag != GRID_TAG_REST;
}

size_t grid_column_count(const struct grid *grid)
{
    return MIN_OF(grid->table.columns.count, GRID_MAX_COLUMNS);
}

size_t grid_name_column(const struct grid *grid)
{
    const char *name = grid->style.name_column;

    for (size_t i = 0; i < grid_column_count(grid); i++) {
        const struct column *column = &grid->table.columns.items[i];
        if (name ? strcmp(column->name, name) == 0 : column_is_text(column))
            return i;
    }
    return 0;
}

/* Paths and addresses would make nearly every row match, unless the text looks like one. */
static bool is_searched(const struct column *column, const char *text)
{
    if (column_is_text(column))
        return !column->detail || strchr(text, '/');
    if (column->type == COLUMN_ADDRESS)
        return text_starts_with(text, "0x");
    return column->type == COLUMN_ID;
}

static bool row_holds(const struct grid *grid, size_t row, const char *text)
{
    for (size_t i = 0; i < grid_column_count(grid); i++) {
        struct cell_text room;
        if (is_searched(&grid->table.columns.items[i], text) &&
            strcasestr(table_display(&grid->table, row, i, &room), text))
            return true;
    }
    return false;
}

static void list_rows(struct grid *grid)
{
    const size_t rows = table_rows(&grid->table);
    size_t rest = rows;

    grid->shown.count = 0;
    if (grid->table.failed || !ARRAY_RESERVE(&grid->shown, rows)) {
        grid->table.failed = true;
        return;
    }
    for (size_t row = 0; row < rows; row++) {
        if (grid->table.tags.items[row] == GRID_TAG_REST)
            rest = row;
        else if (!*grid->filter || row_holds(grid, row, grid->filter))
            grid->shown.items[grid->shown.count++] = row;
    }
    if (rest < rows && !*grid->filter)
        grid->shown.items[grid->shown.count++] = rest;
}

static void remember_cursor(struct grid *grid)
{
    if (grid->cursor < grid->shown.count)
        grid->kept_tag = grid_tag_at(grid, grid->cursor);
}

static void sort_and_list(struct grid *grid)
{
    const int column = table_find_column(&grid->table, grid->sort_column);

    if (column >= 0 && !grid->table.failed)
        table_sort(&grid->table, (size_t)column, grid->falling);
    list_rows(grid);

    /* Tags need not be unique, so the old position has the first claim. */
    const bool in_place =
        grid->cursor < grid->shown.count && grid_tag_at(grid, grid->cursor) == grid->kept_tag;
    if (!grid->moved || (!in_place && !grid_go_to_tag(grid, grid->kept_tag)))
        grid->cursor = 0;
}

struct table *grid_begin(struct grid *grid)
{
    remember_cursor(grid);
    grid->shown.count = 0;
    table_deinit(&grid->table);
    grid->table = (struct table){ 0 };
    return &grid->table;
}

bool grid_end(struct grid *grid)
{
    memset(grid->natural_widths, 0, sizeof grid->natural_widths);
    sort_and_list(grid);
    return !grid->table.failed;
}

void grid_arrange(struct grid *grid)
{
    remember_cursor(grid);
    sort_and_list(grid);
}

void grid_sort_by(struct grid *grid, size_t column)
{
    if (column >= grid_column_count(grid))
        return;

    const struct column *chosen = &grid->table.columns.items[column];
    const bool again = strcmp(grid->sort_column, chosen->name) == 0;
    const bool rises =
        column_is_text(chosen) || chosen->type == COLUMN_ID || chosen->type == COLUMN_ADDRESS;
    grid->falling = again ? !grid->falling : !rises;
    text_copy(grid->sort_column, sizeof grid->sort_column, chosen->name);
    grid_arrange(grid);
}

void grid_go_to(struct grid *grid, size_t position)
{
    if (grid->shown.count == 0)
        return;
    grid->cursor = MIN_OF(position, grid->shown.count - 1);
    grid->moved = true;
}

bool grid_go_to_tag(struct grid *grid, uint64_t tag)
{
    for (size_t i = 0; i < grid->shown.count; i++) {
        if (grid_tag_at(grid, i) == tag) {
            grid_go_to(grid, i);
            return true;
        }
    }
    return false;
}

bool grid_move(struct grid *grid, enum action action)
{
    const size_t page = (size_t)MAX_OF(grid->body.height - 1, 1);

    switch (action) {
    case ACTION_UP:
        grid_go_to(grid, grid->cursor - MIN_OF(grid->cursor, 1));
        return true;
    case ACTION_DOWN:
        grid_go_to(grid, grid->cursor + 1);
        return true;
    case ACTION_PAGE_UP:
        grid->top -= MIN_OF(grid->top, page);
        grid_go_to(grid, grid->cursor - MIN_OF(grid->cursor, page));
        return true;
    case ACTION_PAGE_DOWN:
        grid->top += page;
        grid_go_to(grid, grid->cursor + page);
        return true;
    case ACTION_FIRST:
        grid->cursor = 0;
        grid->moved = false;
        return true;
    case ACTION_LAST:
        grid_go_to(grid, SIZE_MAX);
        return true;
    default:
        return false;
    }
}

bool grid_find(struct grid *grid, const char *text, enum action action)
{
    const size_t count = grid->shown.count;
    const size_t first_step = action == ACTION_FIRST_MATCH ? 0 : 1;

    for (size_t step = first_step; step < count + first_step; step++) {
        const size_t offset = action == ACTION_PREVIOUS_MATCH ? count - step : step;
        const size_t position = (grid->cursor + offset) % count;
        if (row_holds(grid, grid->shown.items[position], text)) {
            grid_go_to(grid, position);
            grid->centre =
                position < grid->top || position - grid->top >= (size_t)grid->body.height;
            return true;
        }
    }
    return false;
}
