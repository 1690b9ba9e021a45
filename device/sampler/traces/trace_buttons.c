/* Keys, buttons and touches from every evdev device, those plugged in later included. Devices are
 * never grabbed, so other programs get their input as before. */
#include <errno.h>
#include <limits.h>
#include <linux/input.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/sampler/traces/input_decoder.h"

/* Headers from before Linux 4.16 lack these. */
#ifndef input_event_sec
#define input_event_sec time.tv_sec
#define input_event_usec time.tv_usec
#endif

enum {
    EVENTS_PER_READ = 64,
    MOST_READS = 32, /* of one device at a time */
    SEARCH_INTERVAL_MS = 1000,
    WORD_BITS = CHAR_BIT * sizeof(unsigned long),
};

struct bits {
    unsigned long words[KEY_CNT / WORD_BITS + 1];
};

struct input_device {
    ino_t node;
    int fd; /* -1 for one without keys or touch, or that was unplugged */
    bool is_listed;
    struct input_decoder decoder;
};

struct buttons {
    const struct trace_host *host;
    int epoll_fd;
    int inotify_fd; /* -1 where the kernel has none; then the folder is searched now and then */
    ARRAY(struct input_device) devices;
    size_t denied; /* in the last search */
};

static bool has_bit(const struct bits *bits, unsigned bit)
{
    return bits->words[bit / WORD_BITS] >> (bit % WORD_BITS) & 1;
}

static struct bits ask_bits(int fd, unsigned long request)
{
    struct bits bits = { { 0 } };

    ioctl(fd, request, &bits);
    return bits;
}

static int64_t ask_axis(int fd, unsigned axis)
{
    const struct bits axes = ask_bits(fd, EVIOCGBIT(EV_ABS, sizeof axes));
    struct input_absinfo info = { 0 };

    return has_bit(&axes, axis) && ioctl(fd, EVIOCGABS(axis), &info) == 0 ? info.value
                                                                          : VALUE_UNKNOWN;
}

struct slot_values {
    uint32_t code;
    int32_t values[INPUT_MOST_FINGERS];
};

static struct slot_values ask_slots(int fd, uint32_t code)
{
    struct slot_values slots;

    memset(&slots, -1, sizeof slots);
    slots.code = code;
    ioctl(fd, EVIOCGMTSLOTS(sizeof slots), &slots);
    return slots;
}

/* The kernel sends only what changes, so a touch where the last one ended comes with no position.
 */
static void ask_fingers(struct input_device *device)
{
    struct input_decoder *decoder = &device->decoder;

    /* Asking for the keys makes the kernel discard the key events that wait. */
    if (!decoder->has_slots && decoder->touch_key == 0)
        return;
    if (!decoder->has_slots) {
        const struct bits down = ask_bits(device->fd, EVIOCGKEY(sizeof down));
        decoder->fingers[0].x = ask_axis(device->fd, ABS_X);
        decoder->fingers[0].y = ask_axis(device->fd, ABS_Y);
        decoder->fingers[0].is_down = has_bit(&down, decoder->touch_key);
        return;
    }
    const struct slot_values ids = ask_slots(device->fd, ABS_MT_TRACKING_ID);
    const struct slot_values x = ask_slots(device->fd, ABS_MT_POSITION_X);
    const struct slot_values y = ask_slots(device->fd, ABS_MT_POSITION_Y);
    decoder->slot = (uint32_t)ask_axis(device->fd, ABS_MT_SLOT);
    for (size_t i = 0; i < INPUT_MOST_FINGERS; i++) {
        decoder->fingers[i].x = x.values[i];
        decoder->fingers[i].y = y.values[i];
        decoder->fingers[i].is_down = ids.values[i] >= 0;
    }
}

/* So a moving mouse wakes nobody, and scan codes, which name typed keys, stay in the kernel. */
static void mask_other_events(int fd, bool with_axes)
{
#ifdef EVIOCSMASK
    const unsigned long types = 1UL << EV_SYN | 1UL << EV_KEY | (with_axes ? 1UL << EV_ABS : 0);
    const struct input_mask mask = { EV_SYN, sizeof types, (uintptr_t)&types };

    ioctl(fd, EVIOCSMASK, &mask);
#else
    (void)fd;
    (void)with_axes;
#endif
}

/* False for a device that has nothing to press or touch, such as an accelerometer. */
static bool prepare_device(struct input_device *device, const char *path)
{
    struct input_decoder *decoder = &device->decoder;
    const struct bits types = ask_bits(device->fd, EVIOCGBIT(0, sizeof types));
    const struct bits keys = ask_bits(device->fd, EVIOCGBIT(EV_KEY, sizeof keys));
    const struct bits axes = ask_bits(device->fd, EVIOCGBIT(EV_ABS, sizeof axes));
    const int clock = CLOCK_MONOTONIC;

    decoder->has_slots = has_bit(&axes, ABS_MT_SLOT) && has_bit(&axes, ABS_MT_POSITION_X);
    if ((!has_bit(&types, EV_KEY) && !decoder->has_slots) ||
        ioctl(device->fd, EVIOCSCLOCKID, &clock) < 0)
        return false;
    if (!decoder->has_slots && has_bit(&keys, BTN_TOUCH))
        decoder->touch_key = BTN_TOUCH;
    else if (!decoder->has_slots && has_bit(&axes, ABS_X) && has_bit(&keys, BTN_LEFT))
        decoder->touch_key = BTN_LEFT; /* many USB touch panels pose as a mouse with a position */
    if (ioctl(device->fd, EVIOCGNAME(sizeof decoder->device - 1), decoder->device) <= 1)
        text_copy(decoder->device, sizeof decoder->device, text_file_name(path));

    mask_other_events(device->fd, decoder->has_slots || decoder->touch_key != 0);
    ask_fingers(device);
    for (size_t i = 0; i < INPUT_MOST_FINGERS; i++)
        decoder->fingers[i].was_down = decoder->fingers[i].is_down;
    return true;
}

static bool wait_on(const struct buttons *buttons, int fd)
{
    struct epoll_event event = { .events = EPOLLIN };

    return epoll_ctl(buttons->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void consider_node(void *context, const char *path)
{
    struct buttons *buttons = context;
    struct stat status;

    if (stat(path, &status) < 0 || !S_ISCHR(status.st_mode))
        return;
    for (size_t i = 0; i < buttons->devices.count; i++) {
        if (buttons->devices.items[i].node == status.st_ino) {
            buttons->devices.items[i].is_listed = true;
            return;
        }
    }

    int fd = sensor_open("%s", path);
    if (fd < 0) {
        buttons->denied += errno == EACCES || errno == EPERM;
        return;
    }
    struct input_device *device = ARRAY_PUSH(&buttons->devices);
    if (!device) {
        file_close(&fd);
        journal_fail_memory(buttons->host->journal);
        return;
    }
    *device = (struct input_device){ status.st_ino, fd, true, { .host = buttons->host } };
    if (!prepare_device(device, path) || !wait_on(buttons, fd))
        file_close(&device->fd);
}

static void watch_folder(const struct buttons *buttons, const char *folder, uint32_t events)
{
    char path[PATH_MAX];

    text_format(path, sizeof path, "%s%s", buttons->host->root, folder);
    inotify_add_watch(buttons->inotify_fd, path, events);
}

static void search_devices(struct buttons *buttons)
{
    /* The folder comes and goes with its devices, and udev grants access after a node is made. */
    watch_folder(buttons, "/dev", IN_CREATE);
    watch_folder(buttons, "/dev/input", IN_CREATE | IN_ATTRIB | IN_MOVED_TO | IN_DELETE);

    buttons->denied = 0;
    for (size_t i = 0; i < buttons->devices.count; i++)
        buttons->devices.items[i].is_listed = false;
    sensor_visit(buttons->host->root, "/dev/input", "event", consider_node, buttons);
    for (size_t i = buttons->devices.count; i-- > 0;) {
        struct input_device *device = &buttons->devices.items[i];
        if (!device->is_listed) {
            file_close(&device->fd);
            *device = buttons->devices.items[--buttons->devices.count];
        }
    }
}

static size_t count_open(const struct buttons *buttons)
{
    size_t count = 0;

    for (size_t i = 0; i < buttons->devices.count; i++)
        count += buttons->devices.items[i].fd >= 0;
    return count;
}

/* Returns whether more may be waiting. */
static bool read_device(struct buttons *buttons, struct input_device *device)
{
    struct input_event events[EVENTS_PER_READ];
    const ssize_t size = read(device->fd, events, sizeof events);

    if (size < 0 && errno != EAGAIN && errno != EINTR) {
        epoll_ctl(buttons->epoll_fd, EPOLL_CTL_DEL, device->fd, NULL);
        file_close(&device->fd);
        device->node = 0; /* the next one plugged in may get the same number */
    }
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *events; i++) {
        const struct input_event *event = &events[i];
        const uint64_t time_ns = (uint64_t)event->input_event_sec * NS_PER_S +
                                 (uint64_t)event->input_event_usec * NS_PER_US;
        input_decoder_take(&device->decoder, clock_from_kernel_ns(time_ns), event->type,
                           event->code, event->value);
    }

    const bool has_more = size == (ssize_t)sizeof events;
    if (!has_more && device->decoder.is_adrift && device->fd >= 0) {
        ask_fingers(device);
        input_decoder_resume(&device->decoder);
    }
    return has_more;
}

static uint64_t read_buttons(void *trace, enum trace_moment moment, uint64_t now_ns)
{
    struct buttons *buttons = trace;
    char news[4096];
    bool must_search = buttons->inotify_fd < 0;

    (void)moment;
    for (size_t i = 0; i < buttons->devices.count; i++) {
        struct input_device *device = &buttons->devices.items[i];
        for (int reads = 0; device->fd >= 0 && reads < MOST_READS; reads++) {
            if (!read_device(buttons, device))
                break;
        }
    }
    while (buttons->inotify_fd >= 0 && read(buttons->inotify_fd, news, sizeof news) > 0)
        must_search = true;
    if (must_search)
        search_devices(buttons);
    return buttons->inotify_fd < 0 ? trace_next_ns(buttons->host, SEARCH_INTERVAL_MS, now_ns)
                                   : TIME_NEVER;
}

static void close_buttons(void *trace)
{
    struct buttons *buttons = trace;

    for (size_t i = 0; i < buttons->devices.count; i++)
        file_close(&buttons->devices.items[i].fd);
    ARRAY_DEINIT(&buttons->devices);
    file_close(&buttons->inotify_fd);
    file_close(&buttons->epoll_fd);
    free(buttons);
}

static int start_watching(struct buttons *buttons, struct error *err)
{
    static const char remedy[] = "run as root or join the group 'input'";
    struct journal *journal = buttons->host->journal;

    buttons->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    buttons->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (buttons->epoll_fd < 0)
        return error_set(err, "cannot wait for input: %s; raise ulimit -n", strerror(errno));
    if (!wait_on(buttons, buttons->inotify_fd))
        file_close(&buttons->inotify_fd);
    search_devices(buttons);

    if (buttons->denied > 0 && count_open(buttons) == 0)
        return error_set(err, "the devices in /dev/input may not be read; %s", remedy);
    if (buttons->denied > 0)
        journal_notice(journal, "some devices in /dev/input may not be read; %s", remedy);
    else if (count_open(buttons) == 0)
        journal_notice(journal, "/dev/input has no keys or touch screen yet; plug one in, or load "
                                "the evdev module");
    return 0;
}

static void *open_buttons(const struct trace_host *host, bool *fatal, struct error *err)
{
    struct buttons *buttons = trace_allocate(sizeof *buttons, fatal, err);

    if (!buttons)
        return NULL;
    buttons->host = host;
    if (start_watching(buttons, err) < 0) {
        close_buttons(buttons);
        return NULL;
    }
    return buttons;
}

static void describe_buttons(const void *trace, char *out, size_t size)
{
    const struct buttons *buttons = trace;

    for (size_t i = 0; i < buttons->devices.count; i++) {
        if (buttons->devices.items[i].fd >= 0)
            text_append(out, size, "%s%s", *out ? ", " : "",
                        buttons->devices.items[i].decoder.device);
    }
    if (!*out)
        text_copy(out, size, "waits for a device");
}

static int buttons_descriptor(const void *trace)
{
    return ((const struct buttons *)trace)->epoll_fd;
}

static bool wants_buttons(const struct settings *settings)
{
    return settings->buttons;
}

const struct trace_ops buttons_trace = {
    .name = "buttons",
    .is_wanted = wants_buttons,
    .open = open_buttons,
    .descriptor = buttons_descriptor,
    .read = read_buttons,
    .close = close_buttons,
    .describe = describe_buttons,
};
