/* The speeds of serial lines. */
#ifndef BASE_SERIAL_H
#define BASE_SERIAL_H

#include <stdint.h>
#include <termios.h>

#include "base/error.h"

enum {
    SERIAL_USUAL_BAUD = 115200
};

/* Reads a baud rate that the kernel has a name for. */
int serial_parse_baud(const char *text, uint32_t *baud, struct error *err);
/* 0 for a speed without a name. */
uint32_t serial_baud_of(const struct termios *modes);
/* Gives the terminal these modes at this speed, and fails when its driver keeps another speed. */
int serial_apply(int fd, struct termios modes, uint32_t baud, struct error *err);

#endif
