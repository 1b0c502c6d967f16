/* The value of --expect. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/options.h"
#include "protocol/rdma.h"

#define TOOL_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"
#define AT(member) offsetof(struct expectation, member)

/* Each key is read as an option of its type is. `help` says what it takes. */
static const struct option_spec keys[] = {
    {"rails", .type = OPTION_INT, AT(rails), .help = "a whole number", .most = RDMA_RAILS_MAX},
    {"rate", .type = OPTION_REAL, AT(rate_gbps), .help = "a port's Gb/s", .most = 100000},
    {"firmware", .type = OPTION_TEXT, AT(firmware)},
    {"ofed", .type = OPTION_TEXT, AT(ofed)},
    {"mtu", .type = OPTION_INT, AT(mtu), .help = "a whole number of bytes", .most = 65536},
    {"memlock", .type = OPTION_BYTES, AT(memlock_bytes), .most = 0x1p60},
    {"kernel", .type = OPTION_TEXT, AT(kernel)},
    {"gpus", .type = OPTION_INT, AT(gpus), .help = "a whole number", .most = 1024},
    {"tools", .type = OPTION_NAMES, AT(tools)},
};

static int set_size(const struct option_spec *key, const char *value, int64_t *out,
                    struct error *err)
{
    double bytes;

    if (strcasecmp(value, "unlimited") == 0)
        *out = INT64_MAX;
    else if (option_parse_number(key, value, &bytes, err) == 0)
        *out = (int64_t)bytes;
    else
        return error_set(err, "%s is a size, such as 64G, or unlimited, and not '%.80s'", key->name,
                         value);
    return 0;
}

static int set_number(const struct option_spec *key, const char *value, void *at, struct error *err)
{
    double number;

    if (option_parse_number(key, value, &number, err) < 0)
        return error_set(err, "%s is %s up to %.0f, and not '%.80s'", key->name, key->help,
                         key->most, value);
    if (key->type == OPTION_REAL)
        *(double *)at = number;
    else
        *(int *)at = (int)number;
    return 0;
}

/* "none" takes back the tools that a shape or an earlier --expect asked for. */
static bool is_tool_word(const char *text)
{
    return *text && !text[strspn(text, TOOL_LETTERS)];
}

static int set_tools(char *value, struct expectation *out, struct error *err)
{
    char *word;

    strings_free(&out->tools);
    strings_free(&out->tool_words);
    for (char *at = value; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (text_equal(value, "none"))
        return 0;
    while ((word = strsep(&value, "+"))) {
        const char *name = text_trim(strsep(&word, ":"));

        if (!is_tool_word(name))
            return error_set(err, "'%.80s' is not the name of a tool; write tools=mst+flint", name);
        if (word && !is_tool_word(word = text_trim(word)))
            return error_set(err, "'%.80s' is not one word; write tools=mlxconfig:ConnectX", word);
        if (!strings_contain(&out->tools, name))
            strings_add(&out->tools, name);
        if (word)
            strings_addf(&out->tool_words, "%s:%s", name, word);
    }
    return 0;
}

static int refuse_key(const char *name, bool has_value, struct error *err)
{
    struct buffer known = {0};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", keys[i].name);
    error_set(err, "'%.80s' is not one of %s%s", name, buffer_text(&known),
              has_value ? "" : "; write a list of tools as tools=mst+flint");
    buffer_free(&known);
    return -1;
}

static int set_item(char *item, struct expectation *out, struct error *err)
{
    const char *name = text_trim(strsep(&item, "="));
    const struct option_spec *key = keys;
    void *at;

    while (key < keys + COUNT_OF(keys) && !text_equal(key->name, name))
        key++;
    if (key == keys + COUNT_OF(keys))
        return refuse_key(name, item != NULL, err);
    if (!item || !*(item = text_trim(item)))
        return error_set(err, "%s has no value; write a list as rails=8,rate=400", name);
    at = (char *)out + key->offset;
    if (key->type == OPTION_NAMES)
        return set_tools(item, out, err);
    if (key->type == OPTION_BYTES)
        return set_size(key, item, at, err);
    if (key->type != OPTION_TEXT)
        return set_number(key, item, at, err);
    free(*(char **)at);
    *(char **)at = xstrdup(item);
    return 0;
}

int expectation_parse(const char *text, struct expectation *out, struct error *err)
{
    char *copy = xstrdup(text), *rest = copy, *item;
    int status = 0;

    while (status == 0 && (item = strsep(&rest, ",")))
        if (*text_trim(item))
            status = set_item(item, out, err);
    free(copy);
    return status;
}

void expectation_clear(struct expectation *expect)
{
    free(expect->firmware);
    free(expect->ofed);
    free(expect->kernel);
    strings_free(&expect->tools);
    strings_free(&expect->tool_words);
    *expect = (struct expectation){0};
}
