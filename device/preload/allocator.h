/* The malloc family, in front of whichever allocator the program would have had. C++'s operators
 * are left alone: they call these, and a program may replace any of them. */
#ifndef DEVICE_PRELOAD_ALLOCATOR_H
#define DEVICE_PRELOAD_ALLOCATOR_H

#include <stdbool.h>

/* The next definition of a function after this library's, as any pointer to a function. */
void (*allocator_next_function(const char *name))(void);

/* False when the program defines malloc and free itself, which then come before ours. */
bool allocator_is_in_use(void);

#endif
