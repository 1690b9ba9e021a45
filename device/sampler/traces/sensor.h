/* The small files of /sys and /proc that traces read again and again. They stay open, so that a
 * reading is one system call. */
#ifndef DEVICE_SAMPLER_TRACES_SENSOR_H
#define DEVICE_SAMPLER_TRACES_SENSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
    SENSOR_NAME_BYTES = 96
};

struct sensor_text {
    char text[SENSOR_NAME_BYTES];
};

/* Opens the file whose path the format gives. -1 with errno set on failure. */
int sensor_open(const char *format, ...) PRINTF_LIKE(1);
/* The first line of such a file; "" when it cannot be read. */
struct sensor_text sensor_line(const char *format, ...) PRINTF_LIKE(1);

/* Each of these takes -1 for a file that is absent. */

/* The start of the file as it is now, terminated. False when it is empty or cannot be read. */
bool sensor_read(int fd, char *out, size_t size);
/* The same for all of a long file, which replaces the content of `out`. */
bool sensor_read_all(int fd, struct buffer *out);
/* The whole number in the file times `scale`, or VALUE_UNKNOWN. */
int64_t sensor_number(int fd, int64_t scale);

/* The number after `key`, such as "MemFree:", at the start of a line of `text`; or VALUE_UNKNOWN.
 */
int64_t sensor_field(const char *text, const char *key);

/* Visits the path of each entry of ROOT/FOLDER whose name starts with `start`, in natural order. */
void sensor_visit(const char *root, const char *folder, const char *start,
                  void (*visit)(void *context, const char *path), void *context);

#endif
