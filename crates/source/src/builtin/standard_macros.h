/* The macros of standard C and POSIX that `#if` may test or that aren't plain constants. One a line. */
#define __STDC__ 1
#define __STDC_HOSTED__ 1
#define __STDC_VERSION__ 201710L
#define __GNUC__ 12
#define __GNUC_MINOR__ 2
#define __linux__ 1
#define __unix__ 1
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER __BYTE_ORDER__
#define __DATE__ "Jan  1 2000"
#define __TIME__ "00:00:00"
#define NULL ((void *)0)
#define offsetof __builtin_offsetof
#define CHAR_BIT 8
#define CHAR_MIN (CHAR_MAX == 127 ? -128 : 0)
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32767 - 1)
#define USHRT_MAX 0xffff
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX (INT_MAX * 2U + 1U)
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX (LONG_MAX * 2UL + 1UL)
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ULL
#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX 255
#define INT16_MAX 32767
#define INT16_MIN (-32767 - 1)
#define UINT16_MAX 0xffff
#define INT32_MAX 2147483647
#define INT32_MIN (-2147483647 - 1)
#define UINT32_MAX 4294967295U
#define INT64_MAX LLONG_MAX
#define INT64_MIN LLONG_MIN
#define UINT64_MAX ULLONG_MAX
#define INTMAX_MAX LLONG_MAX
#define UINTMAX_MAX ULLONG_MAX
#define UINTPTR_MAX (INTPTR_MAX * 2U + 1U)
#define SIZE_MAX UINTPTR_MAX
#define SSIZE_MAX INTPTR_MAX
#define PTRDIFF_MAX INTPTR_MAX
#define INT32_C(value) ((int32_t)value)
#define UINT32_C(value) ((uint32_t)value)
#define INT64_C(value) value ## LL
#define UINT64_C(value) value ## ULL
#define PATH_MAX 4096
#define NAME_MAX 255
#define BUFSIZ 8192
#define PRId8 "d"
#define PRId16 "d"
#define PRId32 __PRI32 "d"
#define PRId64 __PRI64 "d"
#define PRIi8 "i"
#define PRIi16 "i"
#define PRIi32 __PRI32 "i"
#define PRIi64 __PRI64 "i"
#define PRIu8 "u"
#define PRIu16 "u"
#define PRIu32 __PRI32 "u"
#define PRIu64 __PRI64 "u"
#define PRIx8 "x"
#define PRIx16 "x"
#define PRIx32 __PRI32 "x"
#define PRIx64 __PRI64 "x"
#define PRIX8 "X"
#define PRIX16 "X"
#define PRIX32 __PRI32 "X"
#define PRIX64 __PRI64 "X"
