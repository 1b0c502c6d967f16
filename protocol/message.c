#include "protocol/message.h"
#include "common/json_print.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static const struct schema empty_schema = {0};
static const struct field note_fields[] = {NAME_FIELD(struct note, text)};
static const struct schema note_schema = SCHEMA(struct note, note_fields);

static const struct kind {
    const char *name;
    const struct schema *body;
    enum message_kind reply;
} kinds[MESSAGE_KIND_COUNT] = {
    [MESSAGE_HEARTBEAT] = {"heartbeat", &empty_schema, MESSAGE_REFUSED},
    [MESSAGE_LOG] = {"log", &note_schema, MESSAGE_REFUSED},
    [MESSAGE_SET_UP] = {"set-up", &node_setup_schema, MESSAGE_DONE},
    [MESSAGE_TEAR_DOWN] = {"tear-down", &node_setup_schema, MESSAGE_TORN_DOWN},
    [MESSAGE_DISCOVER] = {"discover", &discovery_request_schema, MESSAGE_FACTS},
    [MESSAGE_TOOLS] = {"tools", &tools_request_schema, MESSAGE_TOOL_RESULTS},
    [MESSAGE_PROGRAMS] = {"programs", &empty_schema, MESSAGE_IP_PROGRAMS},
    [MESSAGE_WATCH] = {"watch", &watch_schema, MESSAGE_ACTIVITY},
    [MESSAGE_IP_SERVE] = {"ip-serve", &ip_step_schema, MESSAGE_IP_RESULTS},
    [MESSAGE_IP_DRIVE] = {"ip-drive", &ip_step_schema, MESSAGE_IP_RESULTS},
    [MESSAGE_IP_STOP] = {"ip-stop", &empty_schema, MESSAGE_IP_RESULTS},
    [MESSAGE_RDMA_PROBE] = {"rdma-probe", &rdma_open_schema, MESSAGE_RDMA_OUTCOMES},
    [MESSAGE_RDMA_OPEN] = {"rdma-open", &rdma_open_schema, MESSAGE_RDMA_OUTCOMES},
    [MESSAGE_RDMA_CONNECT] = {"rdma-connect", &rdma_step_schema, MESSAGE_RDMA_OUTCOMES},
    [MESSAGE_RDMA_FILL] = {"rdma-fill", &rdma_step_schema, MESSAGE_RDMA_OUTCOMES},
    [MESSAGE_RDMA_RUN] = {"rdma-run", &rdma_step_schema, MESSAGE_RDMA_OUTCOMES},
    [MESSAGE_RDMA_CHECK] = {"rdma-check", &rdma_step_schema, MESSAGE_RDMA_OUTCOMES},
    [MESSAGE_RDMA_CLOSE] = {"rdma-close", &rdma_step_schema, MESSAGE_RDMA_OUTCOMES},
    [MESSAGE_REFUSED] = {"refused", &note_schema, MESSAGE_REFUSED},
    [MESSAGE_DONE] = {"done", &empty_schema, MESSAGE_REFUSED},
    [MESSAGE_TORN_DOWN] = {"torn-down", &node_teardown_schema, MESSAGE_REFUSED},
    [MESSAGE_FACTS] = {"facts", &node_facts_schema, MESSAGE_REFUSED},
    [MESSAGE_TOOL_RESULTS] = {"tool-results", &tool_results_schema, MESSAGE_REFUSED},
    [MESSAGE_ACTIVITY] = {"activity", &activity_schema, MESSAGE_REFUSED},
    [MESSAGE_IP_PROGRAMS] = {"ip-programs", &ip_programs_schema, MESSAGE_REFUSED},
    [MESSAGE_IP_RESULTS] = {"ip-results", &ip_results_schema, MESSAGE_REFUSED},
    [MESSAGE_RDMA_OUTCOMES] = {"rdma-outcomes", &rdma_outcomes_schema, MESSAGE_REFUSED},
};

const char *message_kind_name(enum message_kind kind)
{
    return kinds[kind].name;
}

enum message_kind message_reply_kind(enum message_kind request)
{
    return kinds[request].reply;
}

void message_init(struct message *message, enum message_kind kind)
{
    *message = (struct message){.kind = kind};
    schema_init(kinds[kind].body, &message->body);
}

void message_free(struct message *message)
{
    schema_free(kinds[message->kind].body, &message->body);
}

void message_encode(const struct message *message, struct buffer *out)
{
    const struct kind *kind = &kinds[message->kind];
    char head[64];
    int length = snprintf(head, sizeof head, "{\"kind\":\"%s\",\"id\":%d,\"body\":", kind->name,
                          message->id);

    buffer_add(out, head, (size_t)length);
    schema_print(kind->body, &message->body, out);
    buffer_add(out, "}\n", 2);
}

static bool take_key(struct json_cursor *line, const char *before, const char *key)
{
    return json_cursor_take(line, before) && json_cursor_word(line, key) &&
           json_cursor_take(line, ":");
}

static int decode(struct json_cursor *line, struct message *out, struct error *err)
{
    struct message message = {0};
    int64_t id;

    if (!take_key(line, "{", "kind"))
        return error_set(err, "a line that is not a message");
    while (!json_cursor_word(line, kinds[message.kind].name))
        if (++message.kind == MESSAGE_KIND_COUNT)
            return error_set(err, "a message of an unknown kind");
    if (!take_key(line, ",", "id") || !json_cursor_integer(line, INT_MAX, &id))
        return error_set(err, "a message without a valid id");
    if (!take_key(line, ",", "body"))
        return error_set(err, "a message without a body");
    if (schema_read(kinds[message.kind].body, line, &message.body, err) < 0)
        return error_prefix(err, "a malformed %s message", kinds[message.kind].name);
    if (!json_cursor_take(line, "}") || !json_cursor_at_end(line)) {
        message_free(&message);
        return error_set(err, "a message that does not end after its body");
    }
    message.id = (int)id;
    *out = message;
    return 1;
}

int message_take(struct buffer *input, struct message *out, struct error *err)
{
    const char *end = input->length ? memchr(input->data, '\n', input->length) : NULL;
    size_t length = end ? (size_t)(end - input->data) : input->length;
    int status;

    if (length > MESSAGE_BYTES_MAX)
        return error_set(err, "a message of more than %d bytes", MESSAGE_BYTES_MAX);
    if (!end)
        return 0;
    status = decode(&(struct json_cursor){input->data, end}, out, err);
    buffer_consume(input, length + 1);
    return status;
}
