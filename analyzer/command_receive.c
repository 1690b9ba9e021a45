/* piview receive: saves what comes over a debug port as numbered files. */
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "analyzer/command.h"
#include "analyzer/receive/console.h"
#include "analyzer/receive_live.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/message.h"
#include "base/prefix.h"
#include "base/quantity.h"
#include "base/serial.h"
#include "base/signals.h"
#include "base/tcp_address.h"
#include "base/term/term.h"

/* Ctrl-C reaches a whole pipeline, and the recorder in it has yet to send its end. */
#define PIPE_GRACE_NS (5 * NS_PER_S)

struct reception {
    const struct invocation *invocation;
    bool is_live;
    bool is_console;
    uint32_t baud;
    struct source source;
    struct saver saver;
    struct receiver *receiver;
};

static void print_message(void *context, const char *message)
{
    (void)context;
    message_print("%s", message);
}

static int open_signals(struct error *err)
{
    static const int numbers[] = { SIGINT, SIGTERM };

    /* The console's output may be a pipe, and the recordings matter more than its reader. */
    signal(SIGPIPE, SIG_IGN);
    return signals_open(numbers, COUNT_OF(numbers), err);
}

/* Returns as receiver_work last did, so 1 when the user ended it. `console` may be NULL. */
static int receive_until_end(struct reception *reception, struct console *console, int signal_fd,
                             struct error *err)
{
    const struct saver *saver = &reception->saver;
    uint64_t leave_ns = TIME_NEVER;
    int result = 1;

    while (result > 0 && clock_now_ns() < leave_ns) {
        struct signalfd_siginfo taken;
        struct pollfd waits[] = {
            { .fd = receiver_descriptor(reception->receiver), .events = POLLIN },
            { .fd = signal_fd, .events = POLLIN },
            console ? console_wait(console) : (struct pollfd){ .fd = -1 },
        };
        poll(waits, COUNT_OF(waits),
             leave_ns == TIME_NEVER ? receiver_timeout_ms(reception->receiver)
                                    : clock_timeout_ms(leave_ns));
        result = receiver_work(reception->receiver, err);
        if (console && waits[2].revents && !console_work(console))
            break;
        if (!waits[1].revents || read(signal_fd, &taken, sizeof taken) < 0)
            continue;
        if (reception->source.kind != SOURCE_OF_PIPE || saver->begun == saver->ended ||
            leave_ns != TIME_NEVER)
            break;
        leave_ns = clock_now_ns() + PIPE_GRACE_NS;
    }
    return result;
}

static void say_where(const struct reception *reception)
{
    const struct source *source = &reception->source;

    if (reception->is_console)
        message_print("this is the console on %s; leave it with " CONSOLE_LEAVE_KEY, source->name);
    else if (source->kind == SOURCE_OF_TCP || source->kind == SOURCE_OF_SERIAL_LINE)
        message_print("listening on %s%s; end it with Ctrl-C", source->name,
                      source->is_loopback ? " (this machine only)" : "");
}

static int receive_plainly(struct reception *reception, struct error *err)
{
    const struct receive_watcher printer = reception->saver.watcher;
    struct console console;
    int signal_fd = open_signals(err);

    if (signal_fd < 0)
        return -1;
    say_where(reception);
    if (reception->is_console) {
        console_init(&console, reception->source.fds[0]);
        reception->saver.watcher = console_watcher(&console);
    }
    const int result =
        receive_until_end(reception, reception->is_console ? &console : NULL, signal_fd, err);
    if (reception->is_console)
        console_deinit(&console);
    reception->saver.watcher = printer;
    file_close(&signal_fd);
    return result;
}

/* The stream has standard input, so the keys come from the terminal itself. */
static bool find_terminal(void)
{
    int fd = isatty(STDIN_FILENO) ? -1 : open("/dev/tty", O_RDWR | O_CLOEXEC);

    if (fd >= 0)
        dup2(fd, STDIN_FILENO);
    file_close(&fd);
    return term_available();
}

static int conclude(struct reception *reception, int result, struct error *err)
{
    const struct source *source = &reception->source;
    const uint64_t bytes = receiver_bytes(reception->receiver);
    const bool input_ended = result == 0 && !saver_is_done(&reception->saver);

    if (result < 0 || receiver_finish(reception->receiver, err) < 0)
        return message_fail(STATUS_FAILED, err);
    if (input_ended && source->kind == SOURCE_OF_SERIAL_LINE)
        message_print("%s has gone; was its cable pulled?", source->name);
    if (reception->saver.begun > 0 || (reception->is_console && !input_ended))
        return STATUS_DONE;
    message_print("no recording was in the %s bytes from %s; %s", quantity_count(bytes).text,
                  source->name,
                  bytes > 0 && source->kind == SOURCE_OF_SERIAL_LINE
                      ? "check that --baud is the device's speed"
                      : "send one with 'piprof run --port' or 'piprof send'");
    return input_ended ? STATUS_FAILED : STATUS_DONE;
}

static int receive(struct reception *reception)
{
    const struct invocation *invocation = reception->invocation;
    struct profile *profile = NULL;
    struct error err;

    if (reception->is_console && reception->source.kind != SOURCE_OF_SERIAL_LINE)
        return command_misused("--console needs a serial device, which %s is not; name one such as "
                               "/dev/ttyUSB0",
                               reception->source.name);
    if (reception->is_live && !find_terminal())
        return command_misused("--live needs a terminal; leave it out to only save the stream");
    if (reception->is_live) {
        profile = invocation_profile(invocation);
        if (!profile)
            return STATUS_FAILED;
    }

    int status = STATUS_FAILED;
    reception->receiver = receiver_open(&reception->source, &reception->saver, &err);
    if (reception->receiver) {
        const int result =
            profile ? receive_live(reception->receiver, &reception->saver, reception->source.name,
                                   profile, &invocation->filter, &err)
                    : receive_plainly(reception, &err);
        status = conclude(reception, result, &err);
    } else {
        message_fail(STATUS_FAILED, &err);
    }
    receiver_close(reception->receiver);
    if (profile)
        profile_close(profile);
    return status;
}

static int read_options(struct reception *reception, const char *name, struct error *err)
{
    const struct invocation *invocation = reception->invocation;
    const char *dir = invocation_value(invocation, "dir");
    const char *prefix = invocation_value(invocation, "prefix");
    const char *baud = invocation_value(invocation, "baud");
    struct tcp_addresses addresses;

    reception->is_live = invocation_value(invocation, "live") != NULL;
    reception->is_console = invocation_value(invocation, "console") != NULL;
    reception->baud = SERIAL_USUAL_BAUD;
    reception->saver = (struct saver){ .dir = dir ? dir : "",
                                       .prefix = prefix ? prefix : PREFIX_DEFAULT,
                                       .only_one = invocation_value(invocation, "once") != NULL,
                                       .watcher = { .tell = print_message } };
    if (reception->is_live && reception->is_console)
        return error_set(err, "--live and --console both need the whole terminal; give one");
    if (baud && serial_parse_baud(baud, &reception->baud, err) < 0)
        return -1;
    if (tcp_address_is_meant(name) && tcp_address_parse(name, &addresses, err) < 0)
        return -1;
    return prefix_check(reception->saver.prefix, err);
}

static int run(const struct invocation *invocation)
{
    const char *name = invocation->operands.items[0];
    struct reception reception = { .invocation = invocation };
    struct error err;

    if (read_options(&reception, name, &err) < 0)
        return message_fail(STATUS_USAGE, &err);
    if (saver_check(&reception.saver, &err) < 0 ||
        source_init(&reception.source, name, reception.baud, reception.is_console, &err) < 0)
        return message_fail(STATUS_FAILED, &err);

    const int status = receive(&reception);
    source_deinit(&reception.source);
    return status;
}

static const struct command_option options[] = {
    { "dir", 0, "DIR", "save in this folder, not the current one" },
    { "prefix", 0, "TEXT", "start of the file names; # is the next number [PI_#_]" },
    { "baud", 0, "N", "the speed of a serial device [115200]" },
    { "once", 0, NULL, "end after one recording" },
    { "live", 0, NULL, "show the stream in the analyzer as it arrives" },
    { "console", 0, NULL, "also be the terminal on the serial line; " CONSOLE_LEAVE_KEY " leaves" },
};

const struct command command_receive = {
    .name = "receive",
    .operands = "DEVICE|tcp:[HOST:]PORT|FILE|-",
    .summary = "save the recordings that come over a debug port",
    .description =
        "Saves what 'piprof --port' and 'piprof send' send, each recording as a numbered\n"
        "file. It reads a serial device, a saved terminal log or standard input, or\n"
        "listens on a TCP port: on loopback, unless HOST is another address of this\n"
        "machine. The symbol options and filters are for --live.",
    .least_operands = 1,
    .most_operands = 1,
    .options = options,
    .option_count = COUNT_OF(options),
    .shares = SHARES_SYMBOLS | SHARES_FILTERS,
    .run = run,
};
