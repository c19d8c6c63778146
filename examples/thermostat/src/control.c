/* The control protocol: one UDP datagram holds a type, a length and a value. */
#include <sys/socket.h>

#include "thermostat.h"

enum { RENAME = 1, SCHEDULE, DIM };

static const uint8_t brightness[] = { 0, 32, 96, 255 };

void control_poll(int socket)
{
    uint8_t packet[300];
    int received = recv(socket, packet, sizeof packet, 0);
    if (received < 5)
        return;

    size_t length = packet[1];
    if (length + 2 > (size_t)received)
        return;

    switch (packet[0]) {
    case RENAME:
        settings_rename(packet + 2, length);
        break;
    case SCHEDULE:
        settings_schedule(packet[2], packet[3] << 8 | packet[4]);
        break;
    case DIM:
        if (packet[2] <= sizeof brightness)
            sdk_backlight(brightness[packet[2]]);
        break;
    }
}
