#include "protocol/message.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define GBPS_MAX 1e5
#define NUMBER_MAX 1e19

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
    [MESSAGE_TOOLS] = {"tools", &empty_schema, MESSAGE_TOOL_RESULTS},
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

static bool is_absurd(const char *key, const json_t *json)
{
    double most = strstr(key, "gbps") ? GBPS_MAX : NUMBER_MAX;

    return json_number_value(json) < 0 || json_number_value(json) > most;
}

/*
 * Makes null each figure that nothing can have measured, and returns the key of one, or NULL.
 * Rails are held against each other, so a single such figure would make sound ones look slow.
 */
static const char *drop_absurd(json_t *json)
{
    const char *key, *found = NULL, *inner;
    json_t *value;

    for (size_t i = 0; i < json_array_size(json); i++)
        if ((inner = drop_absurd(json_array_get(json, i))))
            found = inner;
    json_object_foreach (json, key, value) {
        if (is_absurd(key, value)) {
            json_object_iter_set(json, json_object_key_to_iter(key), json_null());
            found = key;
        } else if ((inner = drop_absurd(value))) {
            found = inner;
        }
    }
    return found;
}

void message_encode(const struct message *message, struct buffer *out)
{
    const struct kind *kind = &kinds[message->kind];
    json_t *json = json_pack("{s:s, s:i, s:o}", "kind", kind->name, "id", message->id, "body",
                             schema_encode(kind->body, &message->body));
    char *line;

    drop_absurd(json);
    line = json_dumps(json, JSON_COMPACT);
    if (!line)
        abort();
    buffer_printf(out, "%s\n", line);
    free(line);
    json_decref(json);
}

static int decode_body(json_t *json, struct message *message, struct error *err)
{
    const char *absurd;

    if (schema_decode(kinds[message->kind].body, json, &message->body, err) < 0)
        return -1;
    if (!(absurd = drop_absurd(json)))
        return 0;
    message_free(message);
    return error_set(err, "%.40s: not a figure that can be measured", absurd);
}

static int decode(const json_t *json, struct message *out, struct error *err)
{
    const char *name = json_string_value(json_object_get(json, "kind"));
    const json_t *id = json_object_get(json, "id");

    if (!json_is_integer(id) || json_integer_value(id) < 0 || json_integer_value(id) > INT_MAX)
        return error_set(err, "a message without a valid id");
    for (enum message_kind kind = 0; kind < MESSAGE_KIND_COUNT; kind++) {
        struct message message = {.kind = kind, .id = (int)json_integer_value(id)};

        if (!text_equal(kinds[kind].name, name))
            continue;
        if (decode_body(json_object_get(json, "body"), &message, err) < 0)
            return error_prefix(err, "a malformed %s message", name);
        *out = message;
        return 1;
    }
    return error_set(err, "a message of an unknown kind");
}

int message_take(struct buffer *input, struct message *out, struct error *err)
{
    const char *end = input->length ? memchr(input->data, '\n', input->length) : NULL;
    size_t length = end ? (size_t)(end - input->data) : input->length;
    json_error_t why;
    json_t *json;
    int status;

    if (length > MESSAGE_BYTES_MAX)
        return error_set(err, "a message of more than %d bytes", MESSAGE_BYTES_MAX);
    if (!end)
        return 0;
    json = json_loadb(input->data, length, JSON_REJECT_DUPLICATES, &why);
    buffer_consume(input, length + 1);
    if (!json)
        return error_set(err, "a line that is not JSON (%s)", why.text);
    status = decode(json, out, err);
    json_decref(json);
    return status;
}
