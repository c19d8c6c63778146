/* The diagnostics page. */
#include <stdio.h>
#include <stdlib.h>

#include "thermostat.h"

int web_ping(void)
{
    char command[96];
    const char *host = getenv("QUERY_STRING");
    if (host == NULL)
        return 400;

    snprintf(command, sizeof command, "ping -c 1 %s", host);
    return system(command) == 0 ? 200 : 502;
}

int web_status(void)
{
    char line[64];
    snprintf(line, sizeof line, "%.31s: %u s", settings.name, settings.report_seconds);
    puts(line);
    return 200;
}
