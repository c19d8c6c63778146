#ifndef THERMOSTAT_H
#define THERMOSTAT_H

#include <stddef.h>
#include <stdint.h>

#include "vendor_sdk.h"

#define NAME_SIZE 32
#define DAYS 7

struct settings {
    char name[NAME_SIZE];
    int16_t setpoint[DAYS];
    uint16_t report_seconds;
};

extern struct settings settings;

void settings_rename(const uint8_t *name, size_t length);
void settings_schedule(int day, int16_t tenths);
int cloud_report(int socket, int16_t tenths);

#endif
