#include "base/serial.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/quantity.h"

static const struct speed {
    uint32_t baud;
    speed_t code;
} speeds[] = {
    { 300, B300 },         { 600, B600 },         { 1200, B1200 },       { 2400, B2400 },
    { 4800, B4800 },       { 9600, B9600 },       { 19200, B19200 },     { 38400, B38400 },
    { 57600, B57600 },     { 115200, B115200 },   { 230400, B230400 },   { 460800, B460800 },
    { 500000, B500000 },   { 576000, B576000 },   { 921600, B921600 },   { 1000000, B1000000 },
    { 1152000, B1152000 }, { 1500000, B1500000 }, { 2000000, B2000000 }, { 2500000, B2500000 },
    { 3000000, B3000000 }, { 3500000, B3500000 }, { 4000000, B4000000 },
};

static const struct speed *find_speed(uint64_t baud)
{
    for (size_t i = 0; i < COUNT_OF(speeds); i++) {
        if (speeds[i].baud == baud)
            return &speeds[i];
    }
    return NULL;
}

int serial_parse_baud(const char *text, uint32_t *baud, struct error *err)
{
    uint64_t number = 0;

    if (!quantity_parse_count(text, &number) || !find_speed(number))
        return error_set(err,
                         "baud '%s' is not valid; give a standard speed from 300 to 4000000, such "
                         "as 115200, 921600 or 1500000",
                         text);
    *baud = (uint32_t)number;
    return 0;
}

uint32_t serial_baud_of(const struct termios *modes)
{
    for (size_t i = 0; i < COUNT_OF(speeds); i++) {
        if (speeds[i].code == cfgetospeed(modes))
            return speeds[i].baud;
    }
    return 0;
}

int serial_apply(int fd, struct termios modes, uint32_t baud, struct error *err)
{
    const struct speed *speed = find_speed(baud);

    errno = EINVAL;
    if (!speed || cfsetspeed(&modes, speed->code) < 0 || tcsetattr(fd, TCSANOW, &modes) < 0 ||
        tcgetattr(fd, &modes) < 0 || serial_baud_of(&modes) != baud)
        return error_set(err, "cannot set %" PRIu32 " baud: %s; choose another speed with --baud",
                         baud, strerror(errno));
    return 0;
}
