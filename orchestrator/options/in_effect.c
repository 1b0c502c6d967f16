#include "options/in_effect.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/secrets.h"
#include "model/terms.h"

/* Each of these returns JSON that the caller frees, or NULL where nothing is set. */

static char *dump(json_t *value)
{
    char *json = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);

    json_decref(value);
    return json;
}

static char *number_json(double number)
{
    return number >= 0 ? xasprintf("%.12g", number) : NULL;
}

static char *text_json(const char *text)
{
    return text ? dump(json_text(text)) : NULL;
}

/* Frees `list`. */
static char *list_json(struct strings *list)
{
    json_t *array;

    if (list->count == 0)
        return NULL;
    array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_text(list->items[i]));
    strings_free(list);
    return dump(array);
}

static int compare_bytes(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The order of HCAs means nothing, and neither does a repeat. */
static char *hcas_json(const struct strings *hcas)
{
    struct strings list = {0};

    for (size_t i = 0; i < hcas->count; i++)
        if (!strings_contain(&list, hcas->items[i]))
            strings_add(&list, hcas->items[i]);
    array_sort(list.items, list.count, sizeof *list.items, compare_bytes);
    return list_json(&list);
}

static char *texts_json(const struct strings *texts, bool secret)
{
    struct strings list = {0};

    for (size_t i = 0; i < texts->count; i++)
        *APPEND(list.items, list.count) =
            secret ? secrets_stored_form(texts->items[i]) : xstrdup(texts->items[i]);
    return list_json(&list);
}

static char *checks_json(const struct settings *settings)
{
    struct strings list = {0};

    for (enum check check = 0; check < CHECK_COUNT; check++)
        if (settings_want(settings, check))
            strings_add(&list, check_names[check]);
    return list_json(&list);
}

/* What was given for an option, by the user or by a shape, as one value. */
static char *given_json(const struct options *options, const char *name)
{
    char *list = terms_list(&options->inherited, name), *json = text_json(*list ? list : NULL);

    free(list);
    return json;
}

char *in_effect_json(const struct options *options, const struct option_spec *spec)
{
    const void *at = (const char *)options + spec->offset;

    if (at == &options->shape)
        return given_json(options, spec->name);
    switch (spec->type) {
    case OPTION_FLAG:
        return xstrdup(*(const bool *)at ? "true" : "false");
    case OPTION_INT:
        return *(const int *)at < spec->least ? NULL : number_json(*(const int *)at);
    case OPTION_HEX:
        return *(const int *)at < 0 ? NULL : xasprintf("\"0x%x\"", *(const unsigned *)at);
    case OPTION_REAL:
        return number_json(fabs(*(const double *)at));
    case OPTION_SECONDS:
    case OPTION_TIME:
        return number_json(*(const int *)at / 1000.0);
    case OPTION_BYTES:
        return number_json((double)*(const int64_t *)at);
    case OPTION_CHOICE:
        return text_json(spec->names[*(const int *)at]);
    case OPTION_TEXT:
    case OPTION_PATH:
        return text_json(*(char *const *)at);
    case OPTION_CHECKS:
        return checks_json(at);
    case OPTION_NAMES:
        return hcas_json(at);
    case OPTION_PATHS:
    case OPTION_PATTERNS:
    case OPTION_TEXTS:
        return texts_json(at, spec->classes & CLASS_SECRET);
    default:
        return given_json(options, spec->name);
    }
}

/* Takes over `json`. */
static void add(struct stored_settings *out, const char *name, char *json, bool bears_on_figures)
{
    if (json)
        *APPEND(out->items, out->count) = (struct stored_setting){name, json, bears_on_figures};
}

/* --duration sets two lengths, which have different defaults. */
static void add_durations(struct stored_settings *out, const struct option_spec *spec, int ms)
{
    add(out, spec->name, number_json((ms < 0 ? RDMA_DURATION_MS : ms) / 1000.0),
        spec->classes & CLASS_FIGURES);
    add(out, "tcp-duration", number_json((ms < 0 ? TCP_DURATION_MS : ms) / 1000.0),
        spec->classes & CLASS_FIGURES);
}

void in_effect_list(const struct options *options, const char *provider,
                    struct stored_settings *out)
{
    in_effect_free(out);
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        const void *at = (const char *)options + spec->offset;

        if (!(spec->commands & COMMAND_RUN) || spec->classes & CLASS_NO_SETTING)
            continue;
        if (at == &options->settings.duration_ms)
            add_durations(out, spec, options->settings.duration_ms);
        else if (at == &options->provision.provider)
            add(out, spec->name, text_json(provider), spec->classes & CLASS_FIGURES);
        else
            add(out, spec->name, in_effect_json(options, spec), spec->classes & CLASS_FIGURES);
    }
}

void in_effect_free(struct stored_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++)
        free(settings->items[i].json);
    free(settings->items);
    *settings = (struct stored_settings){0};
}
