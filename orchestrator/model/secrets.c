#include "model/secrets.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MARK "(secret)"

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text), wanted = strlen(end);

    return length >= wanted && strcasecmp(text + length - wanted, end) == 0;
}

static bool names_a_secret(const char *key)
{
    static const char *const words[] = {"password", "passwd",     "passphrase",   "secret",
                                        "token",    "credential", "authorization"};
    bool named = ends_with(key, "key") || ends_with(key, "pass") || ends_with(key, "pwd");

    for (size_t i = 0; i < COUNT_OF(words); i++)
        named = named || strcasestr(key, words[i]);
    return named && !ends_with(key, "file") && !ends_with(key, "path");
}

/* A private key, or a URL with a login in it. */
static bool looks_secret(const char *value)
{
    const char *url = strstr(value, "://");

    return strstr(value, "PRIVATE KEY") || (url && url[3 + strcspn(url + 3, "@/")] == '@');
}

static bool is_secret(const char *key, const char *value)
{
    return *value && (names_a_secret(key) || looks_secret(value));
}

char *secrets_stored_form(const char *option)
{
    const char *equals = strchrnul(option, '=');
    char *key = xstrndup(option, (size_t)(equals - option));
    char *stored =
        *equals && is_secret(key, equals + 1) ? xasprintf("%s=" MARK, key) : xstrdup(option);

    free(key);
    return stored;
}

int secrets_check_given(json_t *options, struct error *err)
{
    const char *key;
    json_t *value;

    json_object_foreach (options, key, value) {
        if (text_equal(json_string_value(value), MARK))
            return error_set(err,
                             "the provider's option %.80s is a secret, so it was not stored; give "
                             "--provider-option %.80s=VALUE again",
                             key, key);
    }
    return 0;
}

/* Takes over `text`. */
static char *hide(char *text, const char *secret)
{
    struct buffer hidden = {0};
    const char *rest = text;

    for (const char *at; (at = strstr(rest, secret)); rest = at + strlen(secret))
        buffer_printf(&hidden, "%.*s" MARK, (int)(at - rest), rest);
    buffer_printf(&hidden, "%s", rest);
    free(text);
    return buffer_take(&hidden);
}

/* Word by word, since a complaint is put on one line before it comes here. */
static char *hide_words(char *text, const char *secret)
{
    char *copy = xstrdup(secret), *rest = copy, *word;

    while ((word = strsep(&rest, " \t\r\n")))
        if (*word)
            text = hide(text, word);
    free(copy);
    return text;
}

char *secrets_hide(json_t *options, const char *text)
{
    char *hidden = xstrdup(text);
    const char *key;
    json_t *value;

    json_object_foreach (options, key, value) {
        if (hidden && is_secret(key, json_string_value(value)))
            hidden = hide_words(hidden, json_string_value(value));
    }
    return hidden;
}

void secrets_hide_in_reply(json_t *options, const json_t *reply)
{
    const json_t *nodes = json_object_get(reply, "nodes");

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *error = json_object_get(json_array_get(nodes, i), "error");
        char *hidden = secrets_hide(options, json_string_value(error));

        if (hidden)
            json_string_set(error, hidden);
        free(hidden);
    }
}
