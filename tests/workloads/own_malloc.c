/* A program whose executable has its own allocator. */
#include <stddef.h>
#include <stdio.h>

static _Alignas(16) char pool[1 << 20];
static size_t used;

void *malloc(size_t size)
{
    void *block = pool + used;

    used += (size + 15) / 16 * 16;
    return block;
}

void free(void *block)
{
    (void)block;
}

int main(void)
{
    puts("done");
    return 0;
}
