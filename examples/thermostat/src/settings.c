#include <string.h>

#include "thermostat.h"

struct settings settings = { "thermostat", { 0 }, 60 };

void settings_rename(const uint8_t *name, size_t length)
{
    memset(settings.name, 0, sizeof settings.name);
    memcpy(settings.name, name, length);
    sdk_flash_save(&settings, sizeof settings);
}

void settings_schedule(int day, int16_t tenths)
{
    if (day < 0 || day >= DAYS)
        return;
    settings.setpoint[day] = tenths;
    sdk_flash_save(&settings, sizeof settings);
}
