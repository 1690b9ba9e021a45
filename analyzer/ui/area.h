/* A rectangle of the screen. On a tiny terminal its height or width may be 0 or less. */
#ifndef ANALYZER_UI_AREA_H
#define ANALYZER_UI_AREA_H

#include <stdbool.h>

struct area {
    int row, column;
    int height, width;
};

static inline bool area_holds(struct area area, int row, int column)
{
    return row >= area.row && row < area.row + area.height && column >= area.column &&
           column < area.column + area.width;
}

/* Cuts `rows` off the top of `area` and returns them. */
static inline struct area area_take_top(struct area *area, int rows)
{
    const struct area top = { area->row, area->column, rows, area->width };

    area->row += rows;
    area->height -= rows;
    return top;
}

static inline int clamp_int(int value, int low, int high)
{
    if (value > high)
        value = high;
    return value < low ? low : value;
}

#endif
