/* Plugs in a multi-touch panel through uinput, and plays the events on its input: one "TYPE CODE
 * VALUE" a line. It answers an empty line with one, and unplugs the panel when the input ends. */
#include <fcntl.h>
#include <linux/uinput.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

int main(void)
{
    static const unsigned short axes[] = { ABS_MT_SLOT, ABS_MT_TRACKING_ID, ABS_MT_POSITION_X,
                                           ABS_MT_POSITION_Y };
    const struct uinput_setup setup = { .name = "Test Panel" };
    const int fd = open("/dev/uinput", O_WRONLY | O_CLOEXEC);
    char line[64];

    ioctl(fd, UI_SET_EVBIT, EV_ABS);
    for (size_t i = 0; i < sizeof axes / sizeof *axes; i++) {
        const struct uinput_abs_setup axis = { axes[i], { .maximum = i == 0 ? 4 : 4095 } };
        ioctl(fd, UI_ABS_SETUP, &axis);
    }
    if (ioctl(fd, UI_DEV_SETUP, &setup) < 0 || ioctl(fd, UI_DEV_CREATE) < 0) {
        perror("uinput");
        return 1;
    }
    while (fgets(line, sizeof line, stdin)) {
        struct input_event event = { 0 };
        char *at = line;
        if (line[0] == '\n') {
            putchar('\n');
            fflush(stdout);
            continue;
        }
        event.type = (unsigned short)strtol(at, &at, 0);
        event.code = (unsigned short)strtol(at, &at, 0);
        event.value = (int)strtol(at, &at, 0);
        if (write(fd, &event, sizeof event) < 0)
            return 1;
    }
    return 0;
}
