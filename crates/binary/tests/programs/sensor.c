/* Bare-metal firmware with one flaw: the host chooses the length of a copy. Its C library is linked in. */
#include <stdint.h>
#include <string.h>

#define APART __attribute__((noipa))
#define UART_DATA (*(volatile uint32_t *)0x40004404)

APART static void send(const char *text) {
    for (size_t at = 0, length = strlen(text); at < length; at++) UART_DATA = text[at];
}

APART void rename_device(void) {
    static uint8_t frame[256];
    char name[32];
    uint8_t length = UART_DATA;
    for (unsigned at = 0; at < length; at++) frame[at] = UART_DATA;
    memset(name, 0, sizeof name);
    memcpy(name, frame, length); /* the flaw */
    send(name);
}

APART static void command(uint32_t code, uint32_t value) {
    switch (code) {
    case 0: rename_device(); break;
    case 1: send("ready"); break;
    case 2: UART_DATA = 1000 / (value | 1); break;
    case 3: UART_DATA = value << 2; break;
    case 4: UART_DATA = ~value; break;
    case 5: UART_DATA = value + 9; break;
    }
}

void reset(void) {
    for (;;) command(UART_DATA, UART_DATA);
}

#ifdef __arm__
static void halt(void) {
    for (;;) {}
}

__attribute__((section(".vectors"), used)) static void (*const vectors[16])(void) = {
    (void (*)(void))0x20005000, reset, halt, halt,
};
#endif
