// Allocates through each form of C++'s operators, with known totals.
#include <cstdint>
#include <new>
#include <stdexcept>

#define APART extern "C" __attribute__((noipa))

struct alignas(64) Aligned {
    char bytes[128];
};

static void *volatile seen;
static volatile std::size_t too_much = SIZE_MAX / 4;

template <class T> static inline __attribute__((always_inline)) T *used(T *block)
{
    seen = block;
    seen = nullptr;
    return block;
}

APART void by_new()
{
    delete used(new std::uint64_t);
}

APART void by_new_array()
{
    delete[] used(new char[300]);
}

APART void by_nothrow()
{
    delete[] used(new (std::nothrow) char[20]);
}

APART void by_aligned()
{
    delete used(new Aligned);
}

APART void lost_by_new()
{
    used(new char[77]);
}

APART void thrower()
{
    used(new char[too_much]);
}

APART void between()
{
    thrower();
    seen = nullptr;
}

APART void after_catch()
{
    seen = nullptr;
}

int main()
{
    int caught = 0;

    for (int i = 0; i < 5; i++) {
        try {
            between();
        } catch (const std::bad_alloc &) {
            caught++;
        }
        after_catch();
        by_new();
        by_new_array();
        by_nothrow();
        by_aligned();
    }
    lost_by_new();
    return caught == 5 ? 0 : 1;
}
