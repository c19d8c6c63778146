#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void flawed_any_length(const char *name)
{
    char local[16];
    strcpy(local, name); // expect: buffer-overflow
    puts(local);
}

static void fixed_by_its_only_caller(const char *name)
{
    char local[16];
    strcpy(local, name);
    puts(local);
}

void fixed_short_name(void)
{
    fixed_by_its_only_caller("eth0");
}

int flawed_short_check(const uint8_t *data, size_t len)
{
    if (len < 4)
        return -1;
    return data[4]; // expect: buffer-over-read
}

int fixed_trusts_its_callers(const uint8_t *data, size_t len)
{
    return data[4] + len;
}

void *flawed_decoded_count(const uint8_t *header)
{
    uint32_t bytes = ACME_GET_BE32(header) + 1; // expect: integer-overflow
    return acme_malloc(bytes);
}

void flawed_wrapped_free(char *name)
{
    acmeFree(name);
    acme_log("dropped %s", name); // expect: use-after-free
}

void fixed_undeclared_exit(void)
{
    int *cell = malloc(sizeof *cell);
    ACME_ENSURE(cell != NULL);
    *cell = 1;
    free(cell);
}

int fixed_unknown_limit(int fd, const struct acme *state)
{
    uint8_t length, name[16];
    if (read(fd, &length, 1) != 1 || length > state->limit)
        return -1;
    return read(fd, name, length);
}

struct message {
    uint8_t *bytes;
    size_t held;
};

void flawed_echoes_what_is_declared(const struct message *message, int fd)
{
    size_t declared = message->bytes[0] << 8 | message->bytes[1];
    write(fd, message->bytes + 2, declared); // expect: buffer-over-read
}

void fixed_echoes_what_is_held(const struct message *message, int fd)
{
    size_t declared = message->bytes[0] << 8 | message->bytes[1];
    if (declared + 2 <= message->held)
        write(fd, message->bytes + 2, declared);
}

void fixed_moved_to_its_number(const char *device)
{
    int fd = open(device, 1);
    if (fd >= 0 && fd != 3) {
        dup2(fd, 3);
        close(fd);
    }
}
