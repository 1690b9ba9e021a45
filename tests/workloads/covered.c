/* Built with -finstrument-functions. Some functions run always, one only with an argument, and some
 * never. With -DLIBRARY it is a library of which nothing runs. */
#include <stdio.h>

#ifdef LIBRARY

int library_unused(int number);

int library_unused(int number)
{
    return number + 1;
}

#else

int never(int number);
int plain(int number);

static volatile int sink;

static inline int inlined(int number)
{
    return 3 * number;
}

__attribute__((noinline)) static void often(int number)
{
    sink = inlined(number);
}

__attribute__((noinline)) static void sometimes(const char *word)
{
    puts(word);
}

int never(int number)
{
    return number * sink;
}

__attribute__((no_instrument_function)) int plain(int number)
{
    return number - sink;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 5; i++)
        often(i); /* the first site */
    often(argc);  /* the second site */
    if (argc > 1)
        sometimes(argv[1]);
    return 0;
}

#endif
