/* Flaws in code whose types, constants and functions are declared in headers that are out of sight. */

void name_into_unseen_size(const char *name)
{
    char copy[NAME_ROOM];
    strcpy(copy, name); // expect: buffer-overflow
    show(copy);
}

void tokens_into_unseen_size(struct lexer *lexer)
{
    Token tokens[MOST_TOKENS];
    int count = 0;
    while (more_tokens(lexer))
        tokens[count++].kind = next_kind(lexer); // expect: buffer-overflow
    show(tokens);
}

void tokens_up_to_unseen_size(struct lexer *lexer)
{
    Token tokens[MOST_TOKENS];
    int count = 0;
    while (count < MOST_TOKENS && more_tokens(lexer))
        tokens[count++].kind = next_kind(lexer);
    show(tokens);
}

void terminator_past_unseen_size(int fd)
{
    char line[LINE_ROOM];
    int length = read(fd, line, sizeof line);
    if (length >= 0)
        line[length] = 0; // expect: buffer-overflow
}

Slot *clear_one_slot_too_many(struct table *table)
{
    Slot *slots = calloc(table->count, sizeof *slots);
    if (slots)
        for (int i = 0; i <= table->count; i++)
            slots[i].used = 0; // expect: buffer-overflow
    return slots;
}

void host_before_colon(const char *address)
{
    char host[64];
    const char *colon = strchr(address, ':');
    if (colon)
        memcpy(host, address, colon - address); // expect: buffer-overflow
}

void append_by_whole_size(struct peer *peer)
{
    char line[64] = "from ";
    strncat(line, peer->name, sizeof line); // expect: buffer-overflow
    show(line);
}

void append_by_room_left(struct peer *peer)
{
    char line[64] = "from ";
    strncat(line, peer->name, sizeof line - strlen(line) - 1);
    show(line);
}

unsigned char *run_past_row(struct picture *picture, FILE *file)
{
    unsigned char *row = malloc(picture->width);
    for (int x = 0; row && x < picture->width;) {
        int run = fgetc(file);
        while (run-- > 0)
            row[x++] = 0; // expect: buffer-overflow
    }
    return row;
}

void line_up_to_newline(struct connection *connection)
{
    char line[128];
    const char *end = strchr(connection->text, '\n');
    if (end)
        memcpy(line, connection->text, end - connection->text); // expect: buffer-overflow
}

void short_line_up_to_newline(struct connection *connection)
{
    char line[LINE_ROOM];
    const char *start = connection->text, *end = strchr(start, '\n');
    if (end && end - start < LINE_ROOM)
        memcpy(line, start, end - start);
}

int result_tested_but_not_length(struct command *command)
{
    unsigned char bytes[16];
    if (copy_from_user(bytes, command->user, command->byte_count)) // expect: buffer-overflow
        return -1;
    return run(bytes);
}

void indent_by_depth(struct box *box, int depth)
{
    char margin[64];
    for (int i = 0; i < depth; i++)
        margin[i] = ' '; // expect: buffer-overflow
    indent_by_depth(box->child, depth + 1);
}

const char *skip_blanks_and_terminator(const char *text)
{
    while (strchr(" \t", *text)) // expect: buffer-over-read
        text++;
    return text;
}

const char *skip_only_blanks(const char *text)
{
    while (*text && strchr(" \t", *text))
        text++;
    return text;
}

unsigned past_tested_member(struct frame *frame)
{
    if (frame->len < 4)
        return 0;
    return GET_BE32(frame->data + 4); // expect: buffer-over-read
}

unsigned within_tested_member(struct frame *frame)
{
    if (frame->len < 8)
        return 0;
    return GET_BE32(frame->data + 4);
}

unsigned another_frames_length(struct frame *frame, struct frame *other)
{
    if (other->len < 4)
        return 0;
    return GET_BE32(frame->data + 4);
}

int past_tested_end(struct reader *reader)
{
    const unsigned char *at = reader->next;
    if (at + 2 > reader->end)
        return -1;
    return at[2]; // expect: buffer-over-read
}

size_t tested_after_reading(const char *text, size_t length)
{
    size_t at = 0;
    while (text[at] == ' ' && at < length) // expect: buffer-over-read
        at++;
    return at;
}

int item_longer_than_data(const unsigned char *data, size_t size)
{
    if (size < 2)
        return -1;
    size_t length = data[1];
    return take_item(data + 2, length); // expect: buffer-over-read
}

void tested_for_too_little(struct block *block)
{
    unsigned length = block->length;
    if (length < 4)
        return;
    for (unsigned i = 0; i <= length - 5; i++) // expect: integer-overflow
        visit(block, i);
}

void tested_for_enough(struct block *block)
{
    unsigned length = block->length;
    if (length < 5)
        return;
    for (unsigned i = 0; i <= length - 5; i++)
        visit(block, i);
}

int item_shorter_than_header(const unsigned char *data, size_t size)
{
    if (size < 4 || data[1] > size)
        return -1;
    int length = data[1];
    return take_body(data + 4, length - 4); // expect: integer-overflow
}

void *handle_up_to_round_number(struct session *session, unsigned id)
{
    if (id > 256)
        return 0;
    return session->handles[id]; // expect: off-by-one
}

void logged_after_wrapper_freed(struct context *context)
{
    char *address = build_address(context);
    acmeFree(address);
    complain(context, "bad address %s", address); // expect: use-after-free
}

void forgotten_after_closing(int fd)
{
    close(fd);
    forget_descriptor(fd);
}

int freed_by_clean_up(struct job *job)
{
    struct request *request;
    if (job->cancelled)
        goto done;
    request = request_new(job);
    send_request(request);
done:
    request_destroy(request); // expect: uninitialised
    return 0;
}

int kept_unless_failing(struct device *device, const char *name)
{
    char *copy = strdup(name); // expect: leak
    if (device->busy)
        return -1;
    device->name = copy;
    return 0;
}

void boxes_of_no_length(const unsigned char *data, size_t size)
{
    size_t at = 0;
    while (at + 4 <= size) { // expect: infinite-loop
        unsigned length = GET_BE32(data + at);
        if (length > size - at)
            return;
        at += length;
    }
}
