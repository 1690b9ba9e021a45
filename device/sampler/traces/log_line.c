#include "device/sampler/traces/log_line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

/* Every time zone is a whole number of quarter hours from UTC. So the minutes and seconds of a
 * recent stamp tell its age, with no need for its date, its zone or the device's zone files. */
#define ZONE_STEP_NS (15 * 60 * NS_PER_S)
#define OLDEST_STAMP_NS (5 * 60 * NS_PER_S)

enum {
    STAMP_REACH = 96, /* how far into a line its time and its pid are looked for */
    MOST_PID = 4 << 20,
    EPOCH_DIGITS = 10,
    EPOCH_MS_DIGITS = 13,
};

static const char digits[] = "0123456789";

struct stamp {
    uint64_t age_ns;
    uint64_t step_ns; /* its last digit's worth */
    const char *end;
    bool starts_line;
};

/* In `pattern`, '9' stands for any digit. */
static bool matches(const char *text, const char *pattern)
{
    for (; *pattern; pattern++, text++) {
        if (*pattern == '9' ? !isdigit((unsigned char)*text) : *text != *pattern)
            return false;
    }
    return true;
}

/* Reads the decimals, if any, that follow the seconds at `at`. */
static uint64_t take_fraction(const char *at, struct stamp *stamp)
{
    uint64_t fraction_ns = 0;

    stamp->step_ns = NS_PER_S;
    if (matches(at, ".9") || matches(at, ",9")) {
        for (at++; isdigit((unsigned char)*at); at++) {
            if (stamp->step_ns == 1)
                continue;
            stamp->step_ns /= 10;
            fraction_ns += (uint64_t)(*at - '0') * stamp->step_ns;
        }
    }
    stamp->end = at;
    return fraction_ns;
}

/* "[   12.345678]" since the boot; "1798209824.25" or "1798209824250" since 1970. */
static bool find_seconds(const char *line, struct log_arrival arrival, struct stamp *stamp)
{
    const char *at = line + strspn(line, "[ ");
    const size_t length = strspn(at, digits);
    const uint64_t whole = strtoull(at, NULL, 10);

    if (length == 0 || (length > EPOCH_DIGITS && length != EPOCH_MS_DIGITS))
        return false;
    const uint64_t fraction_ns = take_fraction(at + length, stamp);
    uint64_t stamp_ns = whole * NS_PER_S + fraction_ns;
    if (length == EPOCH_MS_DIGITS) {
        stamp_ns = whole * NS_PER_MS;
        stamp->step_ns = NS_PER_MS;
    }

    /* A line that starts with "12.5" is more likely to go on with "fps". */
    const bool is_uptime = length < EPOCH_DIGITS;
    if (is_uptime && stamp->step_ns > (line[0] == '[' ? NS_PER_S / 100 : NS_PER_US))
        return false;
    const uint64_t now_ns = is_uptime ? arrival.monotonic_ns : arrival.wall_ns;
    stamp->age_ns = now_ns - stamp_ns;
    stamp->starts_line = true;
    return stamp_ns <= now_ns;
}

/* Whether the first `length` bytes are no more than a date: "2026-12-25T", "[Fri Dec 25 ". */
static bool is_date(const char *text, size_t length)
{
    static const char words[] =
        "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun ";

    for (size_t at = text[0] == '['; at < length; at++) {
        char word[sizeof "Jan "];
        if (strchr("0123456789-/.,:<> ", text[at]) || (text[at] == 'T' && at + 1 == length))
            continue;
        text_format(word, sizeof word, "%.3s ", text + at);
        if (!isupper((unsigned char)word[0]) || !strstr(words, word))
            return false;
        at += 2;
    }
    return true;
}

static const char *skip_zone(const char *at)
{
    const char *sign = at + (*at == ' ');

    if (*at == 'Z')
        return at + 1;
    if (*sign != '+' && *sign != '-')
        return at;
    if (matches(sign + 1, "99:99"))
        return sign + strlen("+99:99");
    return matches(sign + 1, "9999") ? sign + strlen("+9999") : at;
}

/* "14:43:44.250", at the start of the line or after a date; else it may be a duration. */
static bool find_time_of_day(const char *line, struct log_arrival arrival, struct stamp *stamp)
{
    const char *reach = line + strnlen(line, STAMP_REACH);
    const char *at = line;

    /* In "2026:14:43:44", the time starts after the year. */
    while (at < reach &&
           !(matches(at, "99:99:99") && (at == line || !isdigit((unsigned char)at[-1]))))
        at++;
    if (at == reach)
        return false;
    stamp->starts_line = is_date(line, (size_t)(at - line));
    const bool follows_date = at - line >= 3 && (matches(at - 3, "99T") || matches(at - 3, "99 ") ||
                                                 matches(at - 3, "99:"));
    if (!stamp->starts_line && !follows_date && at[-1] != '[')
        return false;

    const uint64_t seconds =
        strtoull(at + strlen("99:"), NULL, 10) * 60 + strtoull(at + strlen("99:99:"), NULL, 10);
    const uint64_t stamp_ns = seconds * NS_PER_S + take_fraction(at + strlen("99:99:99"), stamp);
    stamp->age_ns =
        (arrival.wall_ns % ZONE_STEP_NS + ZONE_STEP_NS - stamp_ns % ZONE_STEP_NS) % ZONE_STEP_NS;
    stamp->end = skip_zone(stamp->end);
    return stamp->age_ns <= OLDEST_STAMP_NS;
}

/* The number at `at` if one of `endings`, or the end of the line, follows it; else 0. */
static uint32_t pid_at(const char *at, const char *endings)
{
    const size_t length = strspn(at, digits);
    const unsigned long long pid = strtoull(at, NULL, 10);

    return length > 0 && strchr(endings, at[length]) && pid <= MOST_PID ? (uint32_t)pid : 0;
}

/* Android's "  412   587 I tag: text", after the time. */
static uint32_t logcat_pid(const char *text)
{
    const char *pid = text + strspn(text, " ");
    const char *tid = pid + strspn(pid, digits);

    tid += strspn(tid, " ");
    const char *level = tid + strspn(tid, digits);
    if (level == tid || level[0] != ' ' || !level[1] || !strchr("VDIWEF", level[1]) ||
        level[2] != ' ')
        return 0;
    return pid_at(pid, " ");
}

/* Syslog's "name[412]:", or a field: pid=412, "pid": 412. */
static uint32_t find_pid(const char *text)
{
    const char *reach = text + strnlen(text, STAMP_REACH);
    const char *tag_end = strstr(text, ": ");
    uint32_t pid = logcat_pid(text);

    if (pid == 0 && tag_end && tag_end > text && tag_end[-1] == ']') {
        const char *open = memrchr(text, '[', (size_t)(tag_end - text));
        if (open && open > text && open[-1] != ' ')
            pid = pid_at(open + 1, "]");
    }
    for (const char *at = strcasestr(text, "pid"); pid == 0 && at && at < reach;
         at = strcasestr(at + 1, "pid")) {
        const char *sign = at + strlen("pid") + (at[strlen("pid")] == '"');
        const bool starts_word = at == text || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
        if (starts_word && (*sign == '=' || (*sign == ':' && sign[-1] == '"')))
            pid = pid_at(sign + 1 + strspn(sign + 1, " \""), " ,;)]}\"");
    }
    return pid;
}

struct log_line log_line_parse(const char *line, struct log_arrival arrival, uint64_t earliest_ns)
{
    struct log_line parsed = { .time_ns = arrival.monotonic_ns, .text = line };
    const uint64_t oldest_ns = arrival.monotonic_ns - MIN_OF(earliest_ns, arrival.monotonic_ns);
    struct stamp stamp = { 0 };

    if ((find_seconds(line, arrival, &stamp) || find_time_of_day(line, arrival, &stamp)) &&
        stamp.age_ns < oldest_ns + stamp.step_ns) {
        /* Within the second that a coarse stamp names, the arrival is the better guess. */
        if (stamp.age_ns >= stamp.step_ns)
            parsed.time_ns -= MIN_OF(stamp.age_ns - stamp.step_ns / 2, oldest_ns);
        const char *rest = stamp.end + strspn(stamp.end, "]:\t ");
        if (stamp.starts_line && *rest && rest > stamp.end)
            parsed.text = rest;
    }
    parsed.pid = find_pid(parsed.text);
    return parsed;
}

/* The kernel writes "\xc3" for each byte that is not printable ASCII. */
static void unescape(char *text)
{
    char *out = text;

    for (const char *at = text; *at; at++) {
        if (at[0] == '\\' && at[1] == 'x' && isxdigit((unsigned char)at[2]) &&
            isxdigit((unsigned char)at[3])) {
            const char pair[] = { at[2], at[3], '\0' };
            const long byte = strtol(pair, NULL, 16);
            *out++ = byte < ' ' ? ' ' : (char)byte;
            at += 3;
        } else {
            *out++ = *at;
        }
    }
    *out = '\0';
}

/* "LEVEL,SEQUENCE,MICROSECONDS,FLAGS[,caller=T412];TEXT\n", and then lines of context. */
bool log_line_parse_kernel(char *record, struct kernel_line *out)
{
    char *text = strchr(record, ';');
    char *at = strchr(record, ',');

    if (!text || !at || at > text)
        return false;
    *text++ = '\0';
    text[strcspn(text, "\n")] = '\0';
    unescape(text);
    out->sequence = strtoull(at + 1, &at, 10);
    if (*at != ',')
        return false;
    out->clock_ns = strtoull(at + 1, &at, 10) * NS_PER_US;
    out->text = text;

    const char *caller = strstr(at, "caller=T");
    out->pid = find_pid(text);
    if (out->pid == 0 && caller)
        out->pid = pid_at(caller + strlen("caller=T"), ",");
    return true;
}
