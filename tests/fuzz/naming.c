#include "tests/fuzz/naming.h"

#include "base/array.h"
#include "tests/fuzz/fuzz.h"

enum {
    MOST_FUNCTIONS = 16
};

static void ask_at(struct resolver *resolver, uint32_t number, uint64_t offset)
{
    struct resolver_function found;

    if (resolver_find(resolver, number, offset, &found)) {
        fuzz_touch(found.name);
        fuzz_touch(found.binary_path);
    }
}

void naming_ask(struct resolver *resolver, const struct resolver_binary *binary)
{
    const uint32_t number = resolver_add_binary(resolver, binary);

    FUZZ_REQUIRE(number != 0);
    ask_at(resolver, number, binary->load_address);

    const size_t count = resolver_function_count(resolver, number);
    for (size_t i = 0; i < MIN_OF(count, MOST_FUNCTIONS); i++) {
        const struct resolver_function function = resolver_function_at(resolver, number, i);
        fuzz_touch(function.name);
        ask_at(resolver, number, function.offset);
        ask_at(resolver, number, function.offset + function.size);
    }

    const struct resolver_account account = resolver_account(resolver, number);
    fuzz_touch(account.remedy);
    for (size_t i = 0; i < account.attempt_count; i++)
        fuzz_touch(account.attempts[i].outcome);
    for (size_t i = 0; resolver_warning(resolver, i); i++)
        fuzz_touch(resolver_warning(resolver, i));
}
