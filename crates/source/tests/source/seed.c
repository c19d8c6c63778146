/* Most of what C has, for the fuzzer to damage. */
#include <stdio.h>
#define JOIN(a, b) a##b
#define SAY(format, ...) printf(#format "é\x41\n", ##__VA_ARGS__ __VA_OPT__(, 1))
#define SWAP(a, b) do { typeof(a) t = (a); (a) = (b); (b) = t; } while (0)
#pragma pack(push, 2)
typedef struct node { struct node *next; unsigned flag : 3, : 0; union { int i; char c[4]; }; char tail[]; } node_t;
#pragma pack(pop)
enum mode { OFF, ON = 1 << 3, BOTH = ON | UNDECLARED };
struct entry { const char *name; int (*run)(int, ...); long m[2][0x7fffffffffffffff]; other_t o[LIMIT]; } __attribute__((aligned(8)));
static const int limit = sizeof(node_t) * 2;
static const struct entry table[] = { { "a", 0 }, [3] = { .name = "b" "c", .m[1][1] = -1 } };
#if defined(BIG) && LEVEL > 2
int variant(void) { return 1; }
#elif !defined SMALL
static char *old(a, b) int a; char *b; { return b - a; }
#else
void isr(void) interrupt 4 using 1 { }
#endif
/* uses */
API int UNUSED f(node_t *n, unsigned char *p, size_t length, handle_t h)
{
    static int calls = 1, *last = &calls;
    char text[limit] = "x", vla[length], *q = text, unknown[] = { FIRST, 'b', L'c' };
    __attribute__((cleanup(drop))) struct entry e = { 0 }, copy = table[1];
    node_t local = { .flag = 1, { 2 } };
    int JOIN(x, y) = ({ int z = *p++; again: z ?: 1 / 0; }), i;
    for (i = 0; i < ARRAY_SIZE(table) && !n->flag; i++, q--)
        if (table[i].run(i, 1.5f) >= 0) continue; else if (i % 2) break; else goto out;
    FOR_EACH(n, list) { SWAP(xy, i); SAY(a b, i); IF_FEATURE_X(i++;) }
    switch (n->c[1]) { case ON: i <<= 64; case 1 ... 4: case OTHER: break; default: return sizeof vla + offsetof(node_t, c[1]); }
    do e = (struct entry){ "c" }; while (h.ready || (u8)length--);
#ifdef HAVE_ASM
    __asm__ volatile ("nop" : "=r"(i));
#endif
    switch (i) {
#ifdef _WIN32
    case 2: { typedef int T; T k = p[i]; if (k) goto out; } break;
#elif __MACH__
    case 3: SWAP(xy, i); return text[1];
#ifdef __arm__
    case 4: i = *q;
#endif
#endif
    }
    assert(MIN(i, 3) != _Generic(i, int: 1, default: 2) && __builtin_mul_overflow(i, 2, &xy));
    CHECK(BAD_CAST q, i = 0; goto *&&out);
out:
    return q - text + (*e.run)(~i, &local, copy, va_arg(ap, char *)) ? (int)(long)&n->tail[2] : -_Alignof(int);
}
