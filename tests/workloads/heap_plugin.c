/* A library that allocates SIZE bytes in a function called NAME. */
#include <stdlib.h>

#ifndef NAME
#define NAME plugin
#define SIZE 1
#endif

static void NAME(void)
{
    void *volatile block = malloc(SIZE);

    free(block);
}

void (*const plugin_entry)(void) = NAME;
