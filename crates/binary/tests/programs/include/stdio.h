/* For the bare-metal compilers that come with no C library. */
int printf(const char *format, ...);
