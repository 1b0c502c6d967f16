#include "model/expectation.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "protocol/rdma.h"

#define TOOL_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"
#define AT(member) offsetof(struct expectation, member)

const struct expectation_key expectation_keys[] = {
    {"rails", AT(rails), EXPECT_AT_LEAST, QUANTITY_WHOLE, RDMA_RAILS_MAX, "a whole number"},
    {"rate", AT(rate_gbps), EXPECT_AT_LEAST, QUANTITY_REAL, 100000, "a port's Gb/s"},
    {"firmware", AT(firmware), EXPECT_VERSION},
    {"ofed", AT(ofed), EXPECT_VERSION},
    {"mtu", AT(mtu), EXPECT_AT_LEAST, QUANTITY_WHOLE, 65536, "a whole number of bytes"},
    {"memlock", AT(memlock_bytes), EXPECT_AT_LEAST, QUANTITY_BYTES, 0x1p60},
    {"kernel", AT(kernel), EXPECT_VERSION},
    {"gpus", AT(gpus), EXPECT_AT_LEAST, QUANTITY_WHOLE, 1024, "a whole number"},
    {"tools", AT(tools), EXPECT_TOOLS},
    {NULL},
};

static bool is_unlimited(const struct expectation_key *key, const char *value)
{
    return key->quantity == QUANTITY_BYTES && strcasecmp(value, "unlimited") == 0;
}

static int set_number(const struct expectation_key *key, const char *value, void *at,
                      struct error *err)
{
    double number = quantity_parse(key->quantity, value);
    bool valid = number >= 0 && number <= key->most;

    if (key->quantity == QUANTITY_BYTES && !valid && !is_unlimited(key, value))
        return error_set(err, "%s is a size, such as 64G, or unlimited, and not '%.80s'", key->name,
                         value);
    if (key->quantity == QUANTITY_BYTES)
        *(int64_t *)at = valid ? (int64_t)number : INT64_MAX;
    else if (!valid)
        return error_set(err, "%s is %s up to %.0f, and not '%.80s'", key->name, key->takes,
                         key->most, value);
    else if (key->quantity == QUANTITY_REAL)
        *(double *)at = number;
    else
        *(int *)at = (int)number;
    return 0;
}

static bool is_tool_word(const char *text)
{
    return *text && !text[strspn(text, TOOL_LETTERS)];
}

/* "none" takes back the tools that a shape or an earlier --expect asked for. */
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

    for (size_t i = 0; expectation_keys[i].name; i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", expectation_keys[i].name);
    error_set(err, "'%.80s' is not one of %s%s", name, buffer_text(&known),
              has_value ? "" : "; write a list of tools as tools=mst+flint");
    buffer_free(&known);
    return -1;
}

static int set_item(char *item, struct expectation *out, struct error *err)
{
    const char *name = text_trim(strsep(&item, "="));
    const struct expectation_key *key = expectation_keys;
    void *at;

    while (key->name && !text_equal(key->name, name))
        key++;
    if (!key->name)
        return refuse_key(name, item != NULL, err);
    if (!item || !*(item = text_trim(item)))
        return error_set(err, "%s has no value; write a list as rails=8,rate=400", name);
    at = (char *)out + key->offset;
    if (key->kind == EXPECT_TOOLS)
        return set_tools(item, out, err);
    if (key->kind == EXPECT_AT_LEAST)
        return set_number(key, item, at, err);
    free(*(char **)at);
    *(char **)at = xstrdup(item);
    return 0;
}

int expectation_parse(const char *list, struct expectation *out, struct error *err)
{
    char *copy = xstrdup(list), *rest = copy, *item;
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

char *expectation_value(const char *list, const char *key)
{
    char *copy = xstrdup(list), *rest = copy, *item, *value = NULL;

    while ((item = strsep(&rest, ",")))
        if (text_equal(text_trim(strsep(&item, "=")), key) && item)
            value = text_trim(item);
    value = xstrdup(value);
    free(copy);
    return value;
}

static bool includes_tools(const char *value, const char *other)
{
    struct expectation has = {0}, wanted = {0};
    char *list = xasprintf("tools=%s", value), *other_list = xasprintf("tools=%s", other);
    struct error ignored;
    bool all = expectation_parse(list, &has, &ignored) == 0 &&
               expectation_parse(other_list, &wanted, &ignored) == 0;

    for (size_t i = 0; i < wanted.tools.count; i++)
        all &= strings_contain(&has.tools, wanted.tools.items[i]);
    for (size_t i = 0; i < wanted.tool_words.count; i++)
        all &= strings_contain(&has.tool_words, wanted.tool_words.items[i]);
    expectation_clear(&has);
    expectation_clear(&wanted);
    free(list);
    free(other_list);
    return all;
}

bool expectation_includes(const struct expectation_key *key, const char *value, const char *other)
{
    if (key->kind != EXPECT_AT_LEAST)
        return key->kind == EXPECT_TOOLS ? includes_tools(value, other) : text_equal(value, other);
    return is_unlimited(key, value) ||
           quantity_parse(key->quantity, value) >= quantity_parse(key->quantity, other);
}
