/* The shapes that flaws take where types, constants and allocators are out of sight. */

int flawed_own_allocator(struct context *context) {
    struct request *request = request_new(context);
    if (!request)
        return -1;
    request_fill(request, context);
    if (connect_to(context) < 0) // expect: leak
        return -1;
    request_send(request);
    request_destroy(request);
    return 0;
}

int fixed_own_allocator(struct context *context) {
    struct request *request = request_new(context);
    int status = -1;
    if (!request)
        return -1;
    if (connect_to(context) < 0)
        goto done;
    status = request_send(request);
done:
    request_destroy(request);
    return status;
}

int fixed_given_away(struct context *context) {
    struct request *request = request_new(context);
    if (!request)
        return -1;
    if (submit(context, request) < 0) {
        request_destroy(request);
        return -1;
    }
    if (wake(context) < 0)
        return -1;
    return 0;
}

int fixed_looked_up(struct context *context, int number) {
    struct request *request = request_find(context, number);
    if (!request)
        return -1;
    if (is_busy(context))
        return -1;
    request_destroy(request);
    return 0;
}

void flawed_member_length(struct peer *peer) {
    char name[32];
    memcpy(name, peer->name, peer->name_length); // expect: buffer-overflow
    show(name);
}

void fixed_member_length(struct peer *peer) {
    char name[32];
    if (peer->alias_length > sizeof name)
        return;
    memcpy(name, peer->alias, peer->alias_length);
    show(name);
}

void fixed_tested_elsewhere(struct peer *peer) {
    char name[32];
    memcpy(name, peer->alias, peer->alias_length);
    show(name);
}

void flawed_named_size(const uint8_t *data, size_t length) {
    uint8_t frame[LONGEST_FRAME];
    memcpy(frame, data, length); // expect: buffer-overflow
    show(frame);
}

void fixed_named_size(const uint8_t *data, size_t length) {
    uint8_t frame[LONGEST_FRAME];
    if (length > LONGEST_FRAME)
        return;
    memcpy(frame, data, length);
    show(frame);
}

void flawed_word(struct shell *shell) {
    char word[64], *cursor = next_line(shell);
    int count = 0;
    while (*cursor && *cursor != ' ')
        word[count++] = *cursor++; // expect: buffer-overflow
    run(word, count);
}

void fixed_word(struct shell *shell) {
    char word[64], *cursor = next_line(shell);
    int count = 0;
    while (*cursor && *cursor != ' ' && count < 64)
        word[count++] = *cursor++;
    run(word, count);
}

int flawed_ignored_length(const uint8_t *data, size_t length) {
    return data[6]; // expect: buffer-over-read
}

int flawed_end(const uint8_t *cursor, const uint8_t *end) {
    if (end - cursor < 2)
        return -1;
    return cursor[2]; // expect: buffer-over-read
}

int flawed_local_end(struct message *message) {
    const uint8_t *cursor = message->data, *end = cursor + message->size;
    if (cursor + 2 > end)
        return -1;
    return cursor[3]; // expect: buffer-over-read
}

int fixed_local_end(struct message *message) {
    const uint8_t *cursor = message->data, *end = cursor + message->size;
    if (cursor + 4 > end)
        return -1;
    return cursor[3];
}

void flawed_handed_on(struct sink *sink, const uint8_t *record) {
    uint32_t length = GET_BE32(record);
    sink_fill(sink, record + 4, length); // expect: buffer-over-read
}

void read_layout(struct picture *picture, const uint8_t *header) {
    picture->columns = GET_BE16(header);
    picture->rows = GET_BE16(header + 2);
    if (picture->rows == 0)
        reject(picture);
}

int flawed_kept_in_member(struct picture *picture, int total) {
    return total / picture->columns; // expect: division-by-zero
}

int fixed_kept_in_member(struct picture *picture, int total) {
    return total / picture->rows;
}

int flawed_set_by_macro(const uint8_t *cursor, int total) {
    uint16_t count;
    GET_SHORT(count, cursor);
    return total / count; // expect: division-by-zero
}

void *flawed_on_32_bits(struct stream *stream) {
    size_t count = stream_read_u32(stream);
    return malloc(count * 8); // expect: integer-overflow
}

void *fixed_on_32_bits(struct stream *stream) {
    size_t count = stream_read_u32(stream);
    return calloc(count, 8);
}

void flawed_remainder(struct message *message) {
    const uint8_t *cursor = message->options;
    unsigned left = message->options_size;
    while (left >= 2) {
        unsigned size = cursor[1];
        if (size > left)
            return;
        left -= size + 2; // expect: integer-overflow
        cursor += size + 2;
    }
}

void fixed_remainder(struct message *message) {
    const uint8_t *cursor = message->options;
    unsigned left = message->options_size;
    while (left >= 2) {
        unsigned size = cursor[1];
        if (size + 2 > left)
            return;
        left -= size + 2;
        cursor += size + 2;
    }
}

int flawed_parse_list(struct lexer *lexer) {
    while (next_token(lexer) == OPEN)
        flawed_parse_list(lexer); // expect: unbounded-resource
    return 0;
}

int fixed_parse_list(struct lexer *lexer, int depth) {
    while (depth < 32 && next_token(lexer) == OPEN)
        fixed_parse_list(lexer, depth + 1);
    return 0;
}

int flawed_narrow_variable(int fd) {
    char buffer[28];
    int fields[2];
    if (read(fd, fields, sizeof fields) != sizeof fields)
        return -1;
    long start = (short)fields[0] / 12;
    signed char count = fields[1];
    if (count > 27 - start)
        start = count = 0;
    if (count > 0)
        buffer[count - 1] = 1; // expect: buffer-overflow
    return show(buffer);
}

struct empty_lock {};
static struct empty_lock table_lock;

void fixed_empty_lock(void) {
    spin_lock(&table_lock);
    spin_unlock(&table_lock);
}

void fixed_cursor(char *strings) {
    report_sprintf(&strings, "a name that is longer than a pointer");
}

#define NAME_OF(device) (device ? device->name : "none")

int fixed_tested_by_macro(struct device *device) {
    note(NAME_OF(device));
    return device->state;
}

void flawed_byte_length(struct tag *tag, const uint8_t *frame) {
    memcpy(tag->identifier, frame + 1, frame[0]); // expect: buffer-overflow
}

void flawed_count(struct decoder *decoder, struct stream *stream) {
    int planes = stream_read_u8(stream);
    for (int plane = 0; plane < planes; plane++)
        decoder->depths[plane] = 8; // expect: buffer-overflow
}

void fixed_count(struct decoder *decoder, struct stream *stream) {
    int planes = stream_read_u8(stream);
    if (planes > MOST_PLANES)
        return;
    for (int plane = 0; plane < planes; plane++)
        decoder->depths[plane] = 8;
}

int flawed_offset(const uint8_t *record) {
    const uint8_t *value = record + GET_LE32(record + 4);
    return value[0]; // expect: buffer-over-read
}

int fixed_offset(struct table *table, const uint8_t *record) {
    uint32_t offset = GET_LE32(record + 4);
    return offset < table->record_size ? record[offset] : -1;
}

void wrapper_copies_null(void)
{
    char *name = NULL;
    g_free(g_strdup(name));
}

int bounded_by_typed_minimum(void *out, int *user, struct option *option)
{
    int length;
    if (copy_from_user(&length, user, sizeof length))
        return -1;
    length = min_t(unsigned int, length, option_length(option));
    return copy_to_user(out, option, length);
}

int predicate_rules_out_null(const char *text)
{
    struct json *root = cJSON_Parse(text);
    int level = cJSON_IsNumber(root) ? root->value : 0;
    cJSON_Delete(root);
    return level;
}

void second_reference(struct tcp_pcb *pcb, struct pbuf *packet)
{
    pbuf_ref(packet);
    pbuf_free(packet);
    tcp_recved(pcb, packet->tot_len);
    pbuf_free(packet);
}

struct coder { unsigned char length_code[256]; };
static const unsigned char extra_bits[29] = { 0, 1 };

int looks_up_own_table(struct coder *coder, unsigned char length)
{
    return extra_bits[coder->length_code[length]];
}

static char *interface;
static unsigned parse_options(char **argv, const char *letters, ...)
{
    va_list values;
    va_start(values, letters);
    unsigned given = take_options(argv, letters, values);
    va_end(values);
    return given;
}

int option_set_through_variadic(char **argv)
{
    interface = NULL;
    return parse_options(argv, "I:", &interface) ? strlen(interface) : 0;
}

static long recv_datagram(int fd, void *buffer, unsigned long size)
{
#ifdef ACME_PLAIN_SOCKETS
    return recv(fd, buffer, size, 0);
#else
    struct iovec part = { buffer, size };
    struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
    long length = recvmsg(fd, &message, 0);
    for (struct cmsghdr *it = CMSG_FIRSTHDR(&message); it; it = CMSG_NXTHDR(&message, it))
        if (it->cmsg_level == 1 && it->cmsg_type == 2)
            note_destination(it);
    return length;
#endif
}

void unchosen_branch_hides_no_input(struct server *server)
{
    char datagram[513];
    if (server->verbose)
        log_waiting(server);
    long length = recv_datagram(server->fd, datagram, sizeof datagram);
    if (length >= 12)
        datagram[length] = 0; // expect: buffer-overflow
}

static unsigned big_endian(const unsigned char *at, int size)
{
    unsigned number = 0;
    for (int i = 0; i < size; i++)
        number = (number << 8) | *at++;
    return number;
}

void decoded_by_loop_after_guess(struct client *client, struct option *options)
{
    unsigned char address[16];
    const unsigned char *option = find_option(options);
    if (option && client->relayed)
        memcpy(address, option + 2, big_endian(option, 2) & 0xfff); // expect: buffer-overflow
}

struct adapter { int ring_count; void *rings[8]; };

void count_kept_with_its_array(struct adapter *adapter)
{
    for (int i = 0; i < adapter->ring_count; i++)
        adapter->rings[i] = NULL;
}

int first_byte_is_always_there(const unsigned char *text, int length)
{
    return text[0];
}

static int slots[8];

void fixed_unsigned_test_of_a_cut_number(FILE *file) {
    char line[64];
    if (!fgets(line, sizeof line, file))
        return;
    int slot = strtoull(line, NULL, 16);
    if ((unsigned)slot < 8)
        slots[slot]++;
}

void flawed_signed_test_of_a_cut_number(FILE *file) {
    char line[64];
    if (!fgets(line, sizeof line, file))
        return;
    int slot = strtoull(line, NULL, 16);
    if ((unsigned)slot != 9 && slot < 8)
        slots[slot] = 1; // expect: buffer-overflow
}

void fixed_many_strings_in_one_array(FILE *file) {
    char part[7][3], joined[15];
    if (fscanf(file, "%2s%2s%2s%2s%2s%2s%2s", part[0], part[1], part[2], part[3], part[4], part[5], part[6]) == 7)
        sprintf(joined, "%s%s%s%s%s%s%s", part[0], part[1], part[2], part[3], part[4], part[5], part[6]);
}

int fixed_end_of_a_match(void) {
    char modes[] = "on:off:auto";
    const char *wanted = getenv("MODE"), *found = wanted ? strstr(modes, wanted) : NULL;
    return found && found[strlen(wanted)] == ':';
}

int flawed_past_the_end_of_a_match(void) {
    char modes[] = "on:off:auto";
    const char *wanted = getenv("MODE"), *found = wanted ? strstr(modes, wanted) : NULL;
    return found && found[strlen(wanted) + 8] == ':'; // expect: buffer-over-read
}

static char last_name[16];

void fixed_equal_to_a_known_name(const char *name, struct entry *entry) {
    if (strcmp(entry->name, name) == 0)
        strcpy(last_name, name);
}

void flawed_unequal_to_a_known_name(const char *name, struct entry *entry) {
    if (strcmp(entry->name, name) != 0)
        strcpy(last_name, name); // expect: buffer-overflow
}

#define measure(text, verbose, length) measure(text, length)
static void measure(const char *text, int verbose, int *length) { *length = strlen(text); }

int fixed_macro_drops_a_parameter(const char *text) {
    int length;
    measure(text, 0, &length);
    return length + 1;
}

int fixed_room_for_every_argument(int argc, char **argv) {
    char *names[argc], **next = names;
    while (*argv)
        *next++ = *argv++;
    return count_names(names);
}

int flawed_room_for_some_arguments(int argc, char **argv) {
    char *names[8], **next = names;
    while (*argv)
        *next++ = *argv++; // expect: buffer-overflow
    return count_names(names);
}

struct store { char *table; };
extern struct store *const store;
static void reload(int depth) {
    if (depth)
        reload(depth - 1);
    else
        store->table = load_table();
}

int fixed_replaced_behind_a_constant_pointer(int depth) {
    free(store->table);
    reload(depth);
    return store->table[0];
}

void flawed_many_strings_in_one_array(FILE *file) {
    char part[7][3], first[2];
    if (fscanf(file, "%2s%2s%2s%2s%2s%2s%2s", part[0], part[1], part[2], part[3], part[4], part[5], part[6]) == 7)
        strcpy(first, part[0]); // expect: buffer-overflow
}
