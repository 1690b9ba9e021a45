/* File input and output that survives interruptions and never opens what could block or act. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

/* All of these return -1 with errno set on failure. Descriptors are close-on-exec. */

/* Opens a regular file for reading. Anything else is refused without being opened, a folder with
 * EISDIR and a FIFO, device or socket with EINVAL. */
int file_open_regular(const char *path);
/* Opens the very file that `fd` has, whatever has become of its name. It needs /proc. */
int file_reopen(int fd, int flags);
/* Closes `*fd` if it is open, keeps errno and sets `*fd` to -1. */
void file_close(int *fd);
/* Closes every descriptor from `first_fd` up but `kept_fd`, as a forked helper should. */
void file_close_others(int first_fd, int kept_fd);

/* Reads until `size` bytes or the end of the file, and returns the count. */
ssize_t file_read(int fd, void *bytes, size_t size);
ssize_t file_read_at(int fd, void *bytes, size_t size, uint64_t offset);
/* Appends the rest of the file to `out`, with a NUL after it that `out->size` does not count.
 * More than `limit` bytes give EFBIG. */
int file_read_all(int fd, size_t limit, struct buffer *out);
/* Reads the start of a small file, such as one of /proc or /sys, as a terminated string. */
ssize_t file_read_text(const char *path, char *out, size_t size);

int file_write_all(int fd, const void *bytes, size_t size);

#endif
