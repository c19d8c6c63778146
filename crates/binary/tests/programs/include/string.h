/* For the bare-metal compilers that come with no C library. */
#include <stddef.h>

void *memcpy(void *target, const void *source, size_t size);
void *memset(void *target, int value, size_t size);
size_t strlen(const char *text);
