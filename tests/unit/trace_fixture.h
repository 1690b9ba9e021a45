/* Runs one trace on a made-up /sys, /proc and /dev, with a clock that the test sets. */
#ifndef TESTS_UNIT_TRACE_FIXTURE_H
#define TESTS_UNIT_TRACE_FIXTURE_H

#include "device/sampler/trace.h"

struct trace_fixture {
    char root[64];
    struct settings settings;
    struct journal journal;
    struct tasks tasks;
    struct trace_host host;
    const struct trace_ops *ops;
    void *trace;
    struct error err;
    char records[8192]; /* a line each, starting with its time in milliseconds */
};

/* A cmocka test whose state is a struct trace_fixture. */
#define TRACE_TEST(name)                                                                           \
    cmocka_unit_test_setup_teardown(name, trace_fixture_set_up, trace_fixture_tear_down)
int trace_fixture_set_up(void **state);
int trace_fixture_tear_down(void **state);

/* Writes a file under the root in place, as the kernel's files change. */
void fixture_write(const struct trace_fixture *fixture, const char *path, const char *text);
/* Writes the files that "name=value,name=value" lists, each with a newline. */
void fixture_attributes(const struct trace_fixture *fixture, const char *folder, const char *list);
void fixture_link(const struct trace_fixture *fixture, const char *path, const char *target);

/* False with `err` filled when the trace does not open. */
bool fixture_open(struct trace_fixture *fixture, const struct trace_ops *ops);
/* Reads the trace, and gives the records that it put. */
const char *fixture_read(struct trace_fixture *fixture, enum trace_moment moment, uint64_t time_ms);

#endif
