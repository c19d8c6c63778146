/* Routines as a vendor's own small C library has them. */
#include <string.h>

void *memcpy(void *target, const void *source, size_t size) {
    while (size--) ((char *)target)[size] = ((const char *)source)[size];
    return target;
}

void *memset(void *target, int value, size_t size) {
    for (char *at = target; size--;) *at++ = value;
    return target;
}

size_t strlen(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    return length;
}

char *strcpy(char *target, const char *source) { return memcpy(target, source, strlen(source) + 1); }

int strcmp(const char *left, const char *right) {
    while (*left && *left == *right) left++, right++;
    return (unsigned char)*left - (unsigned char)*right;
}

#ifdef __XTENSA__
/* The ESP8266 has this in ROM, so its compiler's library leaves it out. */
unsigned __udivsi3(unsigned dividend, unsigned divisor) {
    unsigned quotient = 0;
    for (int bit = 31; bit >= 0; bit--)
        if (dividend >> bit >= divisor) dividend -= divisor << bit, quotient |= 1u << bit;
    return quotient;
}
#endif
