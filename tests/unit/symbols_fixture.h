/* A private folder and a resolver for each test of the symbols folder. */
#ifndef TESTS_UNIT_SYMBOLS_FIXTURE_H
#define TESTS_UNIT_SYMBOLS_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "symbols/resolver.h"

#define SYMBOLS_TEST(test) cmocka_unit_test_setup_teardown(test, symbols_set_up, symbols_tear_down)

/* The state is a struct resolver, and the current folder is a new, empty one. */
int symbols_set_up(void **state);
int symbols_tear_down(void **state);

void symbols_write_file(const char *path, const char *text);
/* Runs a shell command that must succeed. `output`, if not NULL, gets its terminated output. */
void symbols_shell(struct buffer *output, const char *format, ...) PRINTF_LIKE(2);
/* Skips the test, saying why, when the program is not installed. */
void symbols_need(const char *program);

/* Adds a file as --rom, after writing it unless `text` is NULL. */
void symbols_add_rom(struct resolver *resolver, const char *path, const char *text);
/* The function's name; "" when it has none, and "?" when nothing is known there. */
const char *symbols_name_at(struct resolver *resolver, uint32_t binary, uint64_t offset);
/* True when a warning holds the phrase. */
bool symbols_warned(const struct resolver *resolver, const char *phrase);
/* True when the outcome of some place tried holds the phrase. */
bool symbols_tried(struct resolver *resolver, uint32_t binary, const char *phrase);

#endif
