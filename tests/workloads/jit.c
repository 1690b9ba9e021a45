/* Runs a copy of a loop from anonymous memory, as a JIT compiler does, and lists two functions at
 * that address in its map. Prints the map's path. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CODE_BYTES = 256
};

__attribute__((noinline, aligned(16))) static unsigned long loop(unsigned long state, long rounds)
{
    while (rounds-- > 0)
        state = state * 31 + (state >> 7) + 1;
    return state;
}

int main(void)
{
    char *code = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned long (*copy)(unsigned long, long) = NULL;
    char path[64];

    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    FILE *map = code == MAP_FAILED ? NULL : fopen(path, "w");
    if (!map)
        return 1;
    fprintf(map, "%lx %x collected\n", (unsigned long)code, CODE_BYTES);
    fprintf(map, "%lx %x Compiled::loop(int) [tier 2]\n", (unsigned long)code, CODE_BYTES);
    fclose(map);
    puts(path);

    memcpy(code, (const void *)loop, CODE_BYTES);
    __builtin___clear_cache(code, code + CODE_BYTES);
    memcpy(&copy, &code, sizeof copy);
    return copy(1, 200000000) == 0;
}
