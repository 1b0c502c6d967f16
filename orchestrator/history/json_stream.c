#include "history/json_stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "common/user_file.h"

enum {
    DEPTH_MAX = 64,
    BLOCK_BYTES = 32 << 10,
    VALUE_BYTES = 192, /* about what jansson takes for a member, without its texts */
    HELD_BYTES_MAX = JSON_STREAM_HELD_MIB << 20,
};

/* An object or a list that is being read. */
struct frame {
    json_t *json;                /* NULL where it is skipped */
    const struct schema *schema; /* of the object, or of the list's items; NULL keeps all */
    size_t held_before;
};

struct stream {
    json_item_taker *take;
    void *user;
    json_t *root;
    struct frame frames[DEPTH_MAX + 1]; /* the first stands for the file */
    size_t depth;
    const char *key; /* of the value that comes next; NULL where that is skipped */
    const struct schema *key_schema;
    struct buffer text;
    size_t held;         /* bytes in `root` */
    size_t unfinished;   /* bytes read since the last token, which yajl may be holding */
    const char *refusal; /* why a callback has stopped the parser */
};

static bool is_wanted(struct stream *s)
{
    const json_t *parent = s->frames[s->depth].json;

    s->unfinished = 0;
    return !s->depth || (parent && (s->key || json_is_array(parent)));
}

/* The callbacks return 0 to stop the parser. This takes over `json`, which is NULL if invalid. */
static int attach(struct stream *s, json_t *json)
{
    json_t *parent = s->frames[s->depth].json;

    s->held += VALUE_BYTES + json_string_length(json);
    if (!s->depth)
        s->root = json;
    else if (json_is_array(parent) ? json_array_append_new(parent, json) < 0
                                   : json_object_set_new(parent, s->key, json) < 0)
        s->refusal = "a text or a number is invalid";
    return !s->refusal;
}

static void offer_item(struct stream *s, json_t *json, size_t held_before)
{
    const struct frame *list = &s->frames[s->depth];

    if (s->depth > 1 && json_is_array(list->json) && list->schema &&
        s->take(s->user, &(struct json_item){list->schema, json, list[-1].json, s->root})) {
        json_array_remove(list->json, json_array_size(list->json) - 1);
        s->held = held_before;
    }
}

static int add_scalar(struct stream *s, json_t *json)
{
    size_t held_before = s->held;

    if (!attach(s, json))
        return 0;
    offer_item(s, json, held_before);
    return 1;
}

static int on_null(void *s)
{
    return !is_wanted(s) || add_scalar(s, json_null());
}

static int on_boolean(void *s, int value)
{
    return !is_wanted(s) || add_scalar(s, json_boolean(value));
}

static json_t *make_number(const char *digits, size_t length)
{
    char *text = xstrndup(digits, length), *end;
    long long whole;
    json_t *json;

    errno = 0;
    whole = strtoll(text, &end, 10);
    json = *end || errno ? json_real(strtod(text, NULL)) : json_integer(whole);
    free(text);
    return json;
}

static int on_number(void *s, const char *digits, size_t length)
{
    return !is_wanted(s) || add_scalar(s, make_number(digits, length));
}

static int on_string(void *s, const unsigned char *text, size_t length)
{
    return !is_wanted(s) ||
           add_scalar(s, memchr(text, 0, length) ? NULL : json_stringn((const char *)text, length));
}

static int on_key(void *stream, const unsigned char *key, size_t length)
{
    struct stream *s = stream;
    const struct frame *object = &s->frames[s->depth];

    s->key = NULL;
    s->key_schema = NULL;
    if (object->json && !object->schema) {
        s->text.length = 0;
        buffer_add(&s->text, key, length);
        s->key = s->text.data;
        s->held += length;
    }
    for (size_t i = 0; object->schema && !s->key && i < object->schema->field_count; i++) {
        const struct field *field = &object->schema->fields[i];

        if (length && *field->key == (char)*key && strlen(field->key) == length &&
            memcmp(field->key, key, length) == 0) {
            s->key = field->key;
            s->key_schema = field->schema;
        }
    }
    return 1;
}

static int open_frame(struct stream *s, json_t *(*make)(void))
{
    const struct frame *parent = &s->frames[s->depth];
    struct frame frame = {.held_before = s->held};

    if (s->depth == DEPTH_MAX) {
        s->refusal = "it is nested too deeply";
        return 0;
    }
    if (is_wanted(s)) {
        frame.json = make();
        frame.schema = json_is_object(parent->json) ? s->key_schema : parent->schema;
        if (!attach(s, frame.json))
            return 0;
    }
    s->frames[++s->depth] = frame;
    return 1;
}

static int on_object(void *s)
{
    return open_frame(s, json_object);
}

static int on_list(void *s)
{
    return open_frame(s, json_array);
}

static int on_end(void *stream)
{
    struct stream *s = stream;
    const struct frame *frame = &s->frames[s->depth--];

    offer_item(s, frame->json, frame->held_before);
    return 1;
}

/* yajl does not look at what its allocator returns. */
static void *on_realloc(void *context, void *old, size_t size)
{
    (void)context;
    return xreallocarray(old, size, 1);
}

static void *on_malloc(void *context, size_t size)
{
    return on_realloc(context, NULL, size);
}

static void on_free(void *context, void *memory)
{
    (void)context;
    free(memory);
}

static size_t count_lines(const unsigned char *text, size_t length)
{
    size_t count = 0;

    for (const unsigned char *at = text; (at = memchr(at, '\n', length - (size_t)(at - text)));
         at++)
        count++;
    return count;
}

static int refuse(const struct stream *s, yajl_handle parser, const char *name, size_t line,
                  struct error *err)
{
    char *why = (char *)yajl_get_error(parser, false, NULL, 0);

    error_set(err, "%s:%zu is not JSON (%s); make a report with --format json", name, line,
              s->refusal ? s->refusal : text_trim(why));
    free(why);
    return -1;
}

static int parse(struct stream *s, yajl_handle parser, struct user_file *file, const char *name,
                 struct error *err)
{
    unsigned char block[BLOCK_BYTES];
    size_t line = 1;
    ssize_t got;

    while ((got = user_file_read(file, block, sizeof block, err)) > 0) {
        yajl_status status = yajl_parse(parser, block, (size_t)got);
        size_t used = yajl_get_bytes_consumed(parser);

        line += count_lines(block, used < (size_t)got ? used : (size_t)got);
        if (status != yajl_status_ok)
            return refuse(s, parser, name, line, err);
        s->unfinished += (size_t)got;
        /* yajl scans a token anew with each block, so a long one costs time as well. */
        if (s->held > HELD_BYTES_MAX || s->unfinished > HELD_BYTES_MAX / 64)
            return error_set(err,
                             "%s:%zu has more in one piece than railcheck reads (1 MiB for a text, "
                             "%d MiB in all); keep a report's keys in their order",
                             name, line, JSON_STREAM_HELD_MIB);
    }
    if (got < 0)
        return -1;
    return yajl_complete_parse(parser) == yajl_status_ok ? 0 : refuse(s, parser, name, line, err);
}

int json_stream_read(const char *path, const struct schema *schema, json_item_taker *take,
                     void *user, json_t **out, struct error *err)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_list,
        .yajl_end_array = on_end,
    };
    struct stream s = {take, user, .frames = {{.schema = schema}}};
    struct user_file *file;
    yajl_handle parser;
    int status;

    if (user_file_open(path, &file, err) < 0)
        return -1;
    parser = yajl_alloc(&callbacks, &(yajl_alloc_funcs){on_malloc, on_realloc, on_free}, &s);
    status = parse(&s, parser, file, user_file_name(path), err);
    yajl_free(parser);
    user_file_close(file);
    buffer_free(&s.text);
    if (status < 0)
        json_decref(s.root);
    else
        *out = s.root;
    return status;
}
