/* Small functions whose lifted form must compute what the CPU does. `main` prints each on each input. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define CASES(X) \
    X(orders) X(signed_orders) X(ranges) X(selects) X(narrow) X(extends) X(shifts) X(rotates) X(fields) \
    X(swaps) X(quotients) X(signed_quotients) X(remainders) X(divides) X(products) X(wide) X(carries) \
    X(overflows) X(cases) X(table) X(loops) X(buffer) X(records) X(copies) X(many) X(globals) X(indirect)
#define CASE(name) __attribute__((noipa)) uint32_t case_##name(uint32_t a, uint32_t b)

CASE(orders) { return (a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= b) + 16 * (a == b) + 32 * (a != 7); }

CASE(signed_orders) {
    int32_t x = a, y = b;
    return (x < y) + 2 * (x <= y) + 4 * (x > -5) + 8 * (x >= 0) + 16 * (y < -1000) + 32 * (y > 100000);
}

CASE(ranges) {
    if (a >= 48 && a <= 57) return 1;
    if ((uint8_t)b >= 'a' && (uint8_t)b <= 'z') return 2;
    return (int32_t)a > -3 && (int32_t)b < 9 ? 3 : a == 0 || b == 1;
}

CASE(selects) {
    uint32_t least = a < b ? a : b;
    int32_t most = (int32_t)a > (int32_t)b ? a : b;
    return least * 3 + most + ((int32_t)b < 0 ? -b : b);
}

CASE(narrow) {
    uint8_t sum = a + b;
    uint16_t difference = a - b;
    return sum > 100 ? difference : sum * 257u + ((int8_t)a < (int8_t)b);
}

CASE(extends) { return (int8_t)a + (int16_t)b * 3 + (uint32_t)(((int64_t)(int32_t)a * 4) >> 32); }
CASE(shifts) { return (a << (b & 31)) ^ (a >> (b & 15)) ^ (uint32_t)((int32_t)a >> (b & 7)) ^ ((int32_t)b >> 31); }
CASE(rotates) { return (a << 7 | a >> 25) + (b >> 13 | b << 19); }
CASE(fields) { return (a >> 5 & 0x3f) + ((int32_t)(b << 9) >> 20) + ((a & ~0xff0u) | (b << 4 & 0xff0)) + (a & ~b); }
CASE(swaps) { return __builtin_bswap32(a) + __builtin_bswap16(b); }
CASE(quotients) { return a / 3 + b / 7 * 5 + (uint8_t)a / 10 + b / 1000 + (uint16_t)b / 60; }
CASE(signed_quotients) { return (int32_t)a / 7 + (int32_t)b / 100 * 3u + (int32_t)a / 8; }
CASE(remainders) { return a % 10 + b % 3600 * 16 + (int32_t)a % 7; }
CASE(divides) { return b == 0 || b == -1u ? 0 : a / b + a % b * 3 + (int32_t)a / (int32_t)b * 5u; }
CASE(products) { return a * b + a * 10 - b * 127 + (uint32_t)((uint64_t)a * b >> 32); }

CASE(wide) {
    uint64_t x = (uint64_t)a << 32 | b, y = (uint64_t)b << 20;
    return (uint32_t)((x + y) >> 32) ^ (uint32_t)((x - y) >> 16) ^ (x < y) ^ ((int64_t)x < (int64_t)y) * 2;
}

CASE(carries) {
    uint32_t sum;
    return __builtin_add_overflow(a, b, &sum) ? 1 : sum;
}

CASE(overflows) {
    int32_t result;
    if (__builtin_add_overflow((int32_t)a, (int32_t)b, &result)) return 1;
    return __builtin_sub_overflow((int32_t)a, (int32_t)b, &result) ? 2 : result;
}

CASE(cases) {
    switch (a) {
    case 1: return b + 1;
    case 2: return b * 9;
    case 3: return b >> 2;
    case 4: return b ^ 0x55;
    case 5: return ~b;
    case 7: return b << 3;
    case 8: return b - 77;
    default: return a;
    }
}

CASE(table) {
    static const uint16_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return a >= 1 && a <= 12 ? days[a - 1] : "0123456789abcdef"[b & 15];
}

CASE(loops) {
    uint32_t previous = a, current = b;
    for (uint32_t round = (a & 15) + 1; round > 0; round--) {
        uint32_t next = previous + current * 2;
        previous = current;
        current = next & 1 ? next : next ^ round;
    }
    return previous;
}

CASE(buffer) {
    char digits[12], *at = digits + sizeof digits;
    uint32_t sum = b;
    do *--at = '0' + a % 10; while (a /= 10);
    while (at != digits + sizeof digits) sum = sum * 31 + *at++;
    return sum;
}

struct record { uint32_t first; uint16_t second; uint8_t bytes[6]; uint32_t last; };

__attribute__((noipa)) static void change(struct record *record, uint32_t at) {
    record->bytes[at & 3] += record->second;
    record->last ^= record->first;
}

CASE(records) {
    struct record record = {a, b, {1, 2, 3, 4, 5, 6}, 99};
    change(&record, b);
    return record.last + record.bytes[a & 3];
}

__attribute__((noipa)) static uint32_t hash(const uint8_t *bytes, uint32_t size) {
    uint32_t sum = 0;
    while (size--) sum = sum * 7 + *bytes++;
    return sum;
}

CASE(copies) {
    uint8_t source[64], target[64] = {0};
    for (uint32_t at = 0; at < sizeof source; at++) source[at] = a + at * at;
    memcpy(target + (a & 7), source + 3, b & 31);
    return hash(target, sizeof target);
}

__attribute__((noipa)) static uint32_t ten(uint32_t a, uint8_t b, uint32_t c, int16_t d, uint32_t e, uint32_t f,
                                           uint32_t g, int8_t h, uint32_t i, uint16_t j) {
    return a + b * 2 + c * 3 + d * 4 + e * 5 + f * 6 + g * 7 + h * 8 + i * 9 + j * 10;
}

CASE(many) { return ten(a, b, a + b, b, a ^ b, 5, b >> 3, a, a * 3, a - b) + 1; }

static uint32_t history[8];

CASE(globals) {
    memset(history, 0, sizeof history);
    history[a & 7] = b;
    return history[b & 7] + history[2];
}

static uint32_t (*const handlers[])(uint32_t, uint32_t) = {case_orders, case_rotates, case_swaps, case_narrow};

CASE(indirect) { return handlers[a & 3](a + 1, b + 2) + 1; }

int main(void) {
    static const uint32_t inputs[] = {0, 1, 2, 5, 7, 8, 50, 'q', 255, 4093, 0x8001, 0x7fffffff, 0x80000000, 0x9e3779b9, -1000, -1};
    for (unsigned first = 0; first < 16; first++)
        for (unsigned second = 0; second < 16; second++) {
            uint32_t a = inputs[first], b = inputs[second];
#define PRINT(name) printf("case_" #name " %u %u %u\n", a, b, case_##name(a, b));
            CASES(PRINT)
        }
    return 0;
}
