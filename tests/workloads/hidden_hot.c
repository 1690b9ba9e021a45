/* A library whose hot function is static and lies between two exports. Build it with -DLIBRARY
 * -shared -fPIC -fno-toplevel-reorder, and without them for the program that calls it. */
unsigned long export_before(unsigned long state);
unsigned long export_after(long rounds);

#ifdef LIBRARY
unsigned long export_before(unsigned long state)
{
    return state * 3;
}

__attribute__((noipa)) static unsigned long hidden_hot(unsigned long state, long rounds)
{
    while (rounds-- > 0) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    return state;
}

unsigned long export_after(long rounds)
{
    return hidden_hot(2463534242UL, rounds) + 1;
}
#else
int main(void)
{
    return export_before(export_after(60000000)) == 0;
}
#endif
