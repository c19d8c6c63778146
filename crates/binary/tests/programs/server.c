/* One flaw, among the things that recovery must get right: a switch, a call that never returns, a callback. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noipa))

APART static void fail(const char *why) {
    puts(why);
    exit(1);
}

APART void greet(const unsigned char *packet) {
    char name[32];
    memcpy(name, packet + 2, packet[1]); /* the flaw */
    write(1, name, sizeof name);
}

APART static void on_exit_handler(void) { puts("bye"); }

int main(void) {
    unsigned char packet[512];
    atexit(on_exit_handler);
    if (read(0, packet, sizeof packet) != sizeof packet) fail("short");
    switch (packet[0]) {
    case 0: greet(packet); break;
    case 1: printf("%d of %d\n", packet[1] / 10, packet[2]); break;
    case 2: sleep(packet[1]); break;
    case 3: close(packet[1]); break;
    case 4: alarm(packet[1]); break;
    case 5: fail("refused");
    }
    return 0;
}
