#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "thermostat.h"

#define MESSAGE_SIZE 48

int cloud_report(int socket, int16_t tenths)
{
    char *message = malloc(MESSAGE_SIZE);
    if (message == NULL)
        return -1;

    snprintf(message, MESSAGE_SIZE, "{\"tenths\":%d}", tenths);
    int sent = send(socket, message, strlen(message), 0);
    if (sent < 0) {
        free(message);
        sdk_reconnect();
    }

    free(message);
    return sent;
}
