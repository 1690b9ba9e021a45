/* One burning function whose name is given as -DBURNER=NAME: a program, or with -shared a plug-in.
 * Arguments: milliseconds to burn, then a command to exec, if any. */
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"

#ifndef BURNER
#define BURNER burn
#endif

DEFINE_BURNER(BURNER)

void (*const plug_in_entry)(long) = BURNER;

int main(int argc, char **argv)
{
    BURNER(argc > 1 ? strtol(argv[1], NULL, 10) * 1000 : 0);
    return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
