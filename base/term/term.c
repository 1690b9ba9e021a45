#include "base/term/term.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/term/internal.h"
#include "base/text.h"

#define MOUSE_ON "\033[?1002h\033[?1006h"
#define MOUSE_OFF "\033[?1006l\033[?1002l"
/* The cursor stops in the far corner, and the terminal says where that is. */
#define ASK_FOR_SIZE "\0337\033[999;999H\033[6n\0338"
#define SCROLL_WHOLE_SCREEN "\0337\033[r\0338"

enum {
    ESCAPE_DELAY_DEFAULT_MS = 50,
    ESCAPE_DELAY_MAX_MS = 10000,
};

static const int handled_signals[] = { SIGINT,  SIGTERM, SIGHUP,  SIGWINCH, SIGTSTP, SIGQUIT,
                                       SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,   SIGILL,  SIGPIPE,
                                       SIGXCPU, SIGXFSZ, SIGUSR1, SIGUSR2,  SIGALRM };

/* Global, because signal handlers need it. */
static struct {
    SCREEN *screen;
    pid_t owner;
    struct termios shell_modes;
    char leave_sequence[256];
    struct sigaction old_actions[COUNT_OF(handled_signals)];
    int escape_delay_ms;
    int colours;
    bool utf8;
    bool mouse;
    bool size_asked;
} term;

static volatile sig_atomic_t quit_pending;
static volatile sig_atomic_t resize_pending;
static volatile sig_atomic_t suspend_pending;

static void send_sequence(const char *text)
{
    file_write_all(STDOUT_FILENO, text, strlen(text));
}

/* Uses only what a signal handler may. */
static void restore_and_pass_on(int number, const siginfo_t *info)
{
    if (getpid() == term.owner) {
        if (term.mouse)
            send_sequence(MOUSE_OFF);
        send_sequence(term.leave_sequence);
        tcsetattr(STDIN_FILENO, TCSANOW, &term.shell_modes);
    }
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        if (handled_signals[i] == number)
            sigaction(number, &term.old_actions[i], NULL);
    }
    /* A bad access happens again on return, which keeps its address for a core dump. */
    if (info->si_code <= 0 || (number != SIGSEGV && number != SIGBUS))
        raise(number);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    const int saved_errno = errno;
    const bool first_request = (number == SIGINT || number == SIGTERM) && !quit_pending;

    (void)context;
    if (number == SIGWINCH)
        resize_pending = 1;
    else if (number == SIGTSTP)
        suspend_pending = 1;
    else if (getpid() == term.owner && (first_request || number == SIGHUP))
        quit_pending = 1;
    else
        restore_and_pass_on(number, info);
    errno = saved_errno;
}

/* Before ncurses starts, so that it installs no handlers of its own. */
static void catch_signals(void)
{
    const struct sigaction action = { .sa_sigaction = on_signal,
                                      .sa_flags = SA_SIGINFO | SA_RESTART };

    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        sigaction(handled_signals[i], NULL, &term.old_actions[i]);
        if (term.old_actions[i].sa_handler != SIG_IGN)
            sigaction(handled_signals[i], &action, NULL);
    }
}

static void release_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++)
        sigaction(handled_signals[i], &term.old_actions[i], NULL);
}

static bool asks_for_utf8(void)
{
    static const char *const names[] = { "LC_ALL", "LC_CTYPE", "LANG" };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (value && *value)
            return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
    }
    return false;
}

/* ssh often passes on a locale that this machine lacks. */
static void choose_character_set(void)
{
    if (!setlocale(LC_CTYPE, "") && asks_for_utf8())
        setlocale(LC_CTYPE, "C.UTF-8");
    term.utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

static void choose_colours(void)
{
    const char *no_colour = getenv("NO_COLOR");

    term.colours = 0;
    if ((no_colour && *no_colour) || !has_colors() || start_color() != OK)
        return;
    if (use_default_colors() == OK && COLORS >= 8)
        term.colours = COLORS == 256 ? 256 : 8;
}

static void choose_escape_delay(void)
{
    const char *setting = getenv("ESCDELAY");
    uint64_t delay_ms = 0;

    if (!setting || !quantity_parse_count(setting, &delay_ms))
        delay_ms = ESCAPE_DELAY_DEFAULT_MS;
    term.escape_delay_ms = (int)MIN_OF(delay_ms, ESCAPE_DELAY_MAX_MS);
    set_escdelay(term.escape_delay_ms);
}

static void prepare_leave_sequence(void)
{
    static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

    text_copy(term.leave_sequence, sizeof term.leave_sequence, "\r\n");
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        const char *sequence = tigetstr(capabilities[i]);
        if (sequence) /* '$' starts a delay, which is not to be sent */
            text_append(term.leave_sequence, sizeof term.leave_sequence, "%.*s",
                        (int)strcspn(sequence, "$"), sequence);
    }
}

static void measure(void)
{
    struct winsize size = { 0 };

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0) {
        resize_term(size.ws_row, size.ws_col);
    } else if (!getenv("LINES") || !getenv("COLUMNS")) {
        term.size_asked = true;
        send_sequence(ASK_FOR_SIZE);
    }
    clearok(curscr, true);
}

bool term_available(void)
{
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
}

int term_start(struct error *err)
{
    static bool stops_at_exit;

    if (!term_available() || tcgetattr(STDIN_FILENO, &term.shell_modes) < 0)
        return error_set(err, "this needs a terminal; run it in one (with ssh, add -t)");
    term.owner = getpid();
    quit_pending = 0;
    choose_character_set();
    catch_signals();
    term.screen = terminfo_open_screen();
    if (!term.screen) {
        release_signals();
        return error_set(err, "cannot set up the terminal; try TERM=vt100");
    }
    if (!stops_at_exit)
        stops_at_exit = atexit(term_stop) == 0;

    /* A console that controls no session sends no signals, so there Ctrl-C must come as a key. */
    if (tcgetpgrp(STDIN_FILENO) > 0)
        cbreak();
    else
        raw();
    noecho();
    nonl();
    keypad(stdscr, true);
    keyok(KEY_MOUSE, false);
    typeahead(-1);
    choose_escape_delay();
    choose_colours();
    term_draw_reset();
    prepare_leave_sequence();
    measure();
    return 0;
}

void term_stop(void)
{
    if (!term.screen || getpid() != term.owner)
        return;
    term_use_mouse(false);
    endwin();
    delscreen(term.screen);
    term.screen = NULL;
    release_signals();
}

void term_use_mouse(bool wanted)
{
    if (wanted != term.mouse)
        send_sequence(wanted ? MOUSE_ON : MOUSE_OFF);
    term.mouse = wanted;
}

int term_rows(void)
{
    return getmaxy(stdscr);
}

int term_columns(void)
{
    return getmaxx(stdscr);
}

bool term_is_utf8(void)
{
    return term.utf8;
}

int term_colours(void)
{
    return term.colours;
}

static void suspend(void)
{
    const struct sigaction stop = { .sa_handler = SIG_DFL };
    struct sigaction ours;
    const bool mouse = term.mouse;

    term_use_mouse(false);
    endwin();
    sigaction(SIGTSTP, &stop, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
    doupdate();
    term_use_mouse(mouse);
}

/* What has already happened, or TERM_TIMEOUT. */
static struct term_event pending_event(void)
{
    struct term_event event = { .kind = TERM_QUIT };

    if (quit_pending)
        return event;
    if (suspend_pending) {
        suspend_pending = 0;
        suspend();
        resize_pending = 1;
    }
    if (resize_pending) {
        resize_pending = 0;
        measure();
        return (struct term_event){ .kind = TERM_REDRAW };
    }

    event = term_input_read(term.escape_delay_ms);
    if (event.kind == TERM_KEY && event.key == TERM_CONTROL('C')) {
        quit_pending = 1;
        event.kind = TERM_QUIT;
    } else if (event.kind == TERM_KEY && event.key == TERM_CONTROL('L')) {
        measure();
        event.kind = TERM_REDRAW;
    } else if (event.kind == TERM_REDRAW && term.size_asked) {
        term.size_asked = false;
        resize_term(MIN_OF(MAX_OF(event.row, 1), 999), MIN_OF(MAX_OF(event.column, 1), 999));
        /* ncurses began by setting a scrolling region of the size that it had guessed. */
        doupdate();
        send_sequence(SCROLL_WHOLE_SCREEN);
        clearok(curscr, true);
    }
    return event;
}

/* Signals are held back between the look at the flags and the sleep, so that none is missed. */
static int sleep_on(struct pollfd watched[2], int timeout_ms)
{
    const struct timespec limit = clock_timespec((uint64_t)MAX_OF(timeout_ms, 0) * NS_PER_MS);
    sigset_t all;
    sigset_t before;
    int ready = -1;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (!quit_pending && !resize_pending && !suspend_pending)
        ready = ppoll(watched, 2, timeout_ms < 0 ? NULL : &limit, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ready;
}

struct term_event term_wait(int fd, int timeout_ms)
{
    const uint64_t due_ns =
        timeout_ms < 0 ? TIME_NEVER : clock_now_ns() + (uint64_t)timeout_ms * NS_PER_MS;

    for (;;) {
        struct pollfd watched[] = { { .fd = STDIN_FILENO, .events = POLLIN },
                                    { .fd = fd, .events = POLLIN } };
        const struct term_event event = pending_event();

        if (event.kind != TERM_TIMEOUT || sleep_on(watched, clock_timeout_ms(due_ns)) == 0)
            return event;
        if (watched[0].revents & (POLLHUP | POLLERR | POLLNVAL))
            quit_pending = 1;
        else if (watched[1].revents)
            return (struct term_event){ .kind = TERM_READABLE };
    }
}
