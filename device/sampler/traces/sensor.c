#include "device/sampler/traces/sensor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "format/record_traces.h"

enum {
    MOST_FILE_BYTES = 16 << 20
};

__attribute__((format(printf, 1, 0))) static int open_formatted(const char *format,
                                                                va_list arguments)
{
    char path[PATH_MAX];

    vsnprintf(path, sizeof path, format, arguments);
    return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

int sensor_open(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int fd = open_formatted(format, arguments);
    va_end(arguments);
    return fd;
}

struct sensor_text sensor_line(const char *format, ...)
{
    struct sensor_text line;
    va_list arguments;

    va_start(arguments, format);
    int fd = open_formatted(format, arguments);
    va_end(arguments);
    sensor_read(fd, line.text, sizeof line.text);
    line.text[strcspn(line.text, "\n")] = '\0';
    file_close(&fd);
    return line;
}

bool sensor_read(int fd, char *out, size_t size)
{
    const ssize_t length = fd < 0 ? -1 : pread(fd, out, size - 1, 0);

    out[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

bool sensor_read_all(int fd, struct buffer *out)
{
    out->size = 0;
    return fd >= 0 && lseek(fd, 0, SEEK_SET) == 0 && file_read_all(fd, MOST_FILE_BYTES, out) == 0 &&
           out->size > 0;
}

static int64_t parse_number(const char *text)
{
    char *end = NULL;

    errno = 0;
    const int64_t number = strtoll(text, &end, 10);
    return end == text || errno != 0 ? VALUE_UNKNOWN : number;
}

int64_t sensor_number(int fd, int64_t scale)
{
    char text[32];
    int64_t number = sensor_read(fd, text, sizeof text) ? parse_number(text) : VALUE_UNKNOWN;

    if (number == VALUE_UNKNOWN || __builtin_mul_overflow(number, scale, &number))
        return VALUE_UNKNOWN;
    return number;
}

int64_t sensor_field(const char *text, const char *key)
{
    for (const char *at = strstr(text, key); at; at = strstr(at + 1, key)) {
        if (at == text || at[-1] == '\n')
            return parse_number(at + strlen(key));
    }
    return VALUE_UNKNOWN;
}

void sensor_visit(const char *root, const char *folder, const char *start,
                  void (*visit)(void *context, const char *path), void *context)
{
    char path[PATH_MAX];
    struct dirent **entries = NULL;

    text_format(path, sizeof path, "%s%s", root, folder);
    const int count = scandir(path, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (name[0] != '.' && text_starts_with(name, start) &&
            text_format(path, sizeof path, "%s%s/%s", root, folder, name))
            visit(context, path);
        free(entries[i]);
    }
    free(entries);
}
