/* What well-known macros mean when their header is missing. One a line. */

/* Expressions */
#define LIKELY(x) (x)
#define UNLIKELY(x) (x)
#define MIN(a, b) __builtin_min(a, b)
#define MAX(a, b) __builtin_max(a, b)
#define CLAMP(x, low, high) __builtin_min(__builtin_max(x, low), high)
#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define ARRAY_LEN(a) ARRAY_SIZE(a)
#define ARRAY_LENGTH(a) ARRAY_SIZE(a)
#define ARRAYSIZE(a) ARRAY_SIZE(a)
#define G_N_ELEMENTS(a) ARRAY_SIZE(a)
#define NELEM(a) ARRAY_SIZE(a)
#define _countof(a) ARRAY_SIZE(a)
#define nitems(a) ARRAY_SIZE(a)
#define BIT(n) (1UL << (n))
#define _BV(n) (1 << (n))
#define DIV_ROUND_UP(n, d) (((n) + (d) - 1) / (d))
#define TEMP_FAILURE_RETRY(x) (x)
#define CONTAINER_OF(p, type, member) container_of(p, type, member)
#define list_entry(p, type, member) container_of(p, type, member)
#define PSTR(text) (text)
#define N_(text) text

/* Checks */
#define __ASSERT(x, ...) assert(x)
#define __ASSERT_NO_MSG(x) assert(x)
#define LWIP_ASSERT(message, x) assert(x)
#define LWIP_ERROR(message, x, handler) do { if (!(x)) { handler; } } while (0)
#define assert_param(x) assert(x)
#define g_assert_nonnull(x) assert((x) != NULL)
#define g_assert_true(x) assert(x)
#define g_assert_not_reached() __assert_fail()
#define g_return_if_fail(x) do { if (!(x)) return; } while (0)
#define g_return_val_if_fail(x, value) do { if (!(x)) return (value); } while (0)
#define g_return_if_reached() return
#define g_return_val_if_reached(value) return (value)
#define ESP_RETURN_ON_FALSE(x, code, ...) do { if (!(x)) return (code); } while (0)
#define ESP_GOTO_ON_FALSE(x, code, label, ...) do { if (!(x)) { ret = (code); goto label; } } while (0)
#define ESP_ERROR_CHECK(x) do { if ((x) != 0) abort(); } while (0)

/* GLib's allocators */
#define g_new(type, n) ((type *)g_malloc_n(n, sizeof(type)))
#define g_new0(type, n) ((type *)g_malloc0_n(n, sizeof(type)))
#define g_clear_pointer(p, release) do { release(*(p)); *(p) = NULL; } while (0)
#define g_autoptr(type) g_autofree type *
#define g_auto(type) g_autofree type

/* Declarations */
#define STATIC static
#define CONST const
#define PROGMEM
#define __IO volatile
#define __I volatile const
#define __O volatile
#define __P(parameters) parameters
#define __aligned(n) __attribute__((aligned(n)))
#define __BEGIN_DECLS
#define __END_DECLS
#define G_BEGIN_DECLS
#define G_END_DECLS
#define G_STMT_START do
#define G_STMT_END while (0)
#define Q_OBJECT
