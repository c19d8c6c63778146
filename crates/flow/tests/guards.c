/* Tests and idioms that make an operation sound, each beside a form that they don't. */

int fixed_field_read_again_in_a_loop(const uint8_t *data, size_t len) {
    char value[64];
    size_t at = 0;
    while (at + 2 <= len) {
        if (data[at + 1] > len - at - 2 || data[at + 1] > sizeof value)
            return -1;
        memcpy(value, data + at + 2, data[at + 1]);
        show(value);
        at += 2 + data[at + 1];
    }
    return 0;
}

static uint32_t unaligned(const uint8_t *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

void fixed_word_copied_twice(const uint8_t *data, size_t len) {
    char value[64];
    if (len >= 72 && unaligned(data) <= sizeof value)
        memset(value, 0, unaligned(data));
}

void flawed_other_word_tested(const uint8_t *data, size_t len) {
    char value[64];
    if (len >= 72 && unaligned(data) <= sizeof value)
        memset(value, 0, unaligned(data + 4)); // expect: buffer-overflow
}

int fixed_whole_strides(const uint8_t *data, size_t len) {
    int total = 0;
    if (len < 2 || len % 2)
        return -1;
    for (size_t at = 0; at < len; at += 2)
        total += data[at + 1];
    return total;
}

int flawed_part_of_a_stride(const uint8_t *data, size_t len) {
    int total = 0;
    if (len < 4 || len % 2)
        return -1;
    for (size_t at = 0; at < len; at += 4)
        total += data[at + 3]; // expect: buffer-over-read
    return total;
}

void fixed_last_partial_byte(FILE *file) {
    uint8_t bits, mask[16] = {0};
    if (fread(&bits, 1, 1, file) == 1 && bits <= 128 && bits % 8)
        mask[bits / 8] = 1;
}

void flawed_last_whole_byte(FILE *file) {
    uint8_t bits, mask[16] = {0};
    if (fread(&bits, 1, 1, file) == 1 && bits <= 128 && bits % 8 == 0)
        mask[bits / 8] = 1; // expect: buffer-overflow
}

int fixed_last_byte_is_zero(const uint8_t *data, size_t len) {
    size_t at = 0;
    if (!len || data[len - 1])
        return -1;
    while (data[at])
        at++;
    return at;
}

void fixed_zero_found_early(int fd) {
    char packet[128], name[32];
    if (read(fd, packet, sizeof packet) == sizeof packet && memchr(packet, 0, sizeof name))
        strcpy(name, packet);
}

void flawed_zero_found_late(int fd) {
    char packet[128], name[32];
    if (read(fd, packet, sizeof packet) == sizeof packet && memchr(packet, 0, sizeof packet))
        strcpy(name, packet); // expect: buffer-overflow
}

void fixed_line_buffer(int fd) {
    char buffer[128], *end;
    size_t held = 0;
    for (;;) {
        ssize_t got = read(fd, buffer + held, sizeof buffer - held);
        if (got <= 0)
            return;
        held += got;
        while ((end = memchr(buffer, '\n', held))) {
            size_t line = end - buffer + 1;
            memmove(buffer, buffer + line, held - line);
            held -= line;
        }
    }
}

struct decoder { void (*give_up)(struct decoder *); };

void fixed_error_handler(FILE *file, struct decoder *decoder) {
    int table[8], slot = fgetc(file) & 15;
    if (slot > 7)
        decoder->give_up(decoder);
    table[slot] = 1;
}

int fixed_end_is_no_buffer(const uint8_t *data, size_t len) {
    if (len < 1)
        return -1;
    size_t count = data[0];
    return take_items(data, data + len, count + 1);
}

struct header { uint32_t size; };

void fixed_header_checked_elsewhere(int fd) {
    struct header header;
    char body[64];
    if (read(fd, &header, sizeof header) == sizeof header && header_is_valid(&header))
        memset(body, 0, header.size);
}

void flawed_only_its_sum_checked(int fd) {
    struct header header;
    char body[64];
    if (read(fd, &header, sizeof header) == sizeof header && check_crc(&header))
        memset(body, 0, header.size); // expect: buffer-overflow
}

void fixed_parsed_as_an_address(void) {
    char *text = getenv("REMOTE"), copy[16];
    uint32_t address;
    if (text && inet_pton(2, text, &address) == 1)
        strcpy(copy, text);
}

void fixed_starts_with_what_is_sought(void) {
    char *path = getenv("PATH_INFO");
    if (path && path[0] == '/')
        *strrchr(path, '/') = 0;
}

void flawed_starts_with_something_else(void) {
    char *path = getenv("PATH_INFO");
    if (path && path[0] == '.')
        *strrchr(path, '/') = 0; // expect: null-dereference
}

void flawed_field_of_a_query(void) {
    char *rest = getenv("QUERY_STRING"), *field, copy[32];
    while ((field = strsep(&rest, "&")))
        strcpy(copy, field); // expect: buffer-overflow
}

void fixed_field_of_a_short_query(void) {
    char *rest = getenv("QUERY_STRING"), *field, copy[32];
    if (rest && strlen(rest) < sizeof copy)
        while ((field = strsep(&rest, "&")))
            strcpy(copy, field);
}

void fixed_swapped_and_back(void) {
    char out[64];
    uint16_t length = htons(24);
    memset(out, 0, ntohs(length));
}

void *fixed_cut_and_then_limited(int fd) {
    uint64_t asked;
    if (read(fd, &asked, sizeof asked) != sizeof asked)
        return NULL;
    int count = asked;
    return count > 0 && count <= 1024 ? calloc(count, 4) : NULL;
}

struct walker { struct unseen link; int state; };
struct cursor { struct walker walker; int *table; };

int fixed_first_member_cleared(struct cursor *cursor) {
    memset(&cursor->walker, 0, sizeof cursor->walker);
    return *cursor->table;
}

int flawed_all_members_cleared(void) {
    struct cursor cursor;
    memset(&cursor, 0, sizeof cursor);
    return *cursor.table; // expect: null-dereference
}

struct tree { void *root; };
struct trees { struct tree out, in; };

void fixed_first_member_freed(struct trees *trees) {
    tree_free(&trees->out);
    tree_free(&trees->in);
}

struct link { struct link *next, *previous; };

static void list_remove(struct link *entry) {
    entry->next->previous = entry->previous;
    entry->previous->next = entry->next;
}

void fixed_list_drained(struct link *head) {
    while (head->next != head) {
        struct link *entry = head->next;
        list_remove(entry);
        free(entry);
    }
}

int fixed_length_of_another(const uint8_t *known, const uint8_t *id, int hw_len, int id_len) {
    return hw_len == 0 && id_len > 0 && memcmp(known, id, id_len);
}

const char *fixed_index_of_an_option(int argc, char **argv) {
    static struct { const char *name; int kind, *flag, value; } options[2] = {{"all"}};
    int index = 0;
    return getopt_long(argc, argv, "", options, &index) == 0 ? options[index].name : NULL;
}

struct hooks { void (*trace)(int); };

void flawed_callback_is_no_assertion(FILE *file, struct hooks *hooks) {
    int table[8], slot = fgetc(file) & 15;
    hooks->trace(slot);
    table[slot] = 1; // expect: buffer-overflow
}

void flawed_reader_is_no_assertion(FILE *file) {
    char frame[16];
    int length = fgetc(file) & 255;
    uart_read(frame, length); // expect: buffer-overflow
}
