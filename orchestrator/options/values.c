#include "options/values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/hostlist.h"
#include "common/user_file.h"
#include "model/expectation.h"
#include "model/secrets.h"
#include "model/terms.h"

enum {
    VALUE_BYTES_MAX = 4096,
    HOSTLIST_BYTES_MAX = 1 << 20,
    HCAS_MAX = 1024,
};

#define LIST_SEPARATORS ", \t"
#define HCA_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:"

static void *place_of(struct options *options, const struct option_spec *spec)
{
    return (char *)options + spec->offset;
}

static void clear_value(struct options *options, const struct option_spec *spec)
{
    void *at = place_of(options, spec);

    if (spec->type == OPTION_TEXT || spec->type == OPTION_PATH) {
        free(*(char **)at);
        *(char **)at = NULL;
    } else if (spec->type == OPTION_PATHS || spec->type == OPTION_NAMES ||
               spec->type == OPTION_PATTERNS || spec->type == OPTION_TEXTS) {
        strings_free(at);
    } else if (spec->type == OPTION_EXPECT) {
        expectation_clear(at);
    } else if (spec->type == OPTION_SET) {
        *(unsigned *)at = 0;
    } else if (spec->type == OPTION_CHECKS) {
        struct settings *settings = at;

        settings->checks = settings->added_checks = settings->dropped_checks = 0;
    }
}

static int parse_flag(const char *text, bool *out, struct error *err)
{
    static const char *const names[] = {"no", "yes", "false", "true", NULL};
    int found;

    if (names_parse(names, text, &found, err) < 0)
        return -1;
    *out = found % 2;
    return 0;
}

static int parse_number(const struct option_spec *spec, const char *text, double *out,
                        struct error *err)
{
    static const struct {
        enum quantity quantity;
        const char *words;
    } kinds[] = {
        [OPTION_INT] = {QUANTITY_WHOLE, "a whole number"},
        [OPTION_HEX] = {QUANTITY_HEX},
        [OPTION_REAL] = {QUANTITY_REAL, "a number"},
        [OPTION_SECONDS] = {QUANTITY_SECONDS, "a number of seconds"},
        [OPTION_TIME] = {QUANTITY_TIME, "a time (such as 90s, 30m or 2h), in seconds"},
        [OPTION_BYTES] = {QUANTITY_BYTES, "a size (such as 16M)"},
    };

    *out = quantity_parse(kinds[spec->type].quantity, text);
    if (*out >= spec->least && *out <= spec->most)
        return 0;
    if (spec->type == OPTION_HEX)
        return error_set(err, "'%.80s' is not a hexadecimal number from %#x to %#x", text,
                         (unsigned)spec->least, (unsigned)spec->most);
    return error_set(err, "'%.80s' is not %s from %.12g to %.12g", text, kinds[spec->type].words,
                     spec->least, spec->most);
}

static int set_number(const struct option_spec *spec, const char *text, void *at, struct error *err)
{
    double number;

    if (option_is_unset(spec, text))
        number = UNKNOWN;
    else if (parse_number(spec, text, &number, err) < 0)
        return -1;
    if (spec->type == OPTION_REAL)
        *(double *)at = number;
    else if (spec->type == OPTION_BYTES)
        *(int64_t *)at = (int64_t)number;
    else
        *(int *)at = (int)lround(
            spec->type == OPTION_SECONDS || spec->type == OPTION_TIME ? number * 1000 : number);
    return 0;
}

/* A name that no HCA can have would exclude nothing, and nobody would notice. */
static int add_hcas(const char *text, struct strings *list, struct error *err)
{
    size_t first = list->count;

    if (hostlist_expand(text, HCAS_MAX, list, err) < 0)
        return -1;
    for (size_t i = first; i < list->count; i++)
        if (list->items[i][strspn(list->items[i], HCA_LETTERS)])
            return error_set(err,
                             "'%.80s' is not the name of an HCA; write a list as "
                             "mlx5_0,mlx5_1:2 or mlx5_[1-8]",
                             list->items[i]);
    return 0;
}

/* An empty list is how a rerun takes back its parent's. */
static int add_list(const struct option_spec *spec, const char *text, void *at, struct error *err)
{
    char *copy = xstrdup(text), *rest = copy, *item;
    int status = 0, bit;

    while (status == 0 && (item = strsep(&rest, LIST_SEPARATORS))) {
        if (!*item)
            continue;
        if (spec->type == OPTION_PATTERNS)
            strings_add(at, item);
        else if ((status = names_parse(spec->names, item, &bit, err)) == 0)
            *(unsigned *)at |= 1u << bit;
    }
    free(copy);
    return status;
}

static int set_value(struct options *options, const struct option_spec *spec, const char *text,
                     struct error *err)
{
    void *at = place_of(options, spec);
    size_t most = spec->type == OPTION_TEXTS ? HOSTLIST_BYTES_MAX : VALUE_BYTES_MAX;

    if (strlen(text) > most)
        return error_set(err, "the value is longer than %zu bytes", most);
    if (spec->type == OPTION_EXPECT)
        return expectation_parse(text, at, err);
    if (spec->type == OPTION_CHECKS)
        return settings_add_checks(at, text, err);
    if (spec->type == OPTION_NAMES)
        return add_hcas(text, at, err);
    if (spec->type == OPTION_SET || spec->type == OPTION_PATTERNS)
        return add_list(spec, text, at, err);
    if (!*text)
        return error_set(err, "the value is empty; it takes %s",
                         spec->value_name ? spec->value_name : "yes or no");
    switch (spec->type) {
    case OPTION_FLAG:
        return parse_flag(text, at, err);
    case OPTION_CHOICE:
        return names_parse(spec->names, text, at, err);
    case OPTION_TEXT:
    case OPTION_PATH:
        clear_value(options, spec);
        *(char **)at = xstrdup(text);
        return 0;
    case OPTION_PATHS:
    case OPTION_TEXTS:
        strings_add(at, text);
        return 0;
    default:
        return set_number(spec, text, at, err);
    }
}

void options_init(struct options *options)
{
    struct error err;

    *options = (struct options){0};
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (spec->preset && set_value(options, spec, spec->preset, &err) < 0)
            abort();
        if (spec->preset)
            continue;
        if (spec->type == OPTION_REAL)
            *(double *)place_of(options, spec) = NAN;
        if (spec->type == OPTION_INT || spec->type == OPTION_HEX || spec->type == OPTION_SECONDS)
            *(int *)place_of(options, spec) = UNKNOWN;
    }
    options->login.port = 0;
}

void options_forget(struct strings *entries, const char *name)
{
    size_t kept = 0;

    for (size_t i = 0; i < entries->count; i++) {
        if (terms_value_in(entries->items[i], name))
            free(entries->items[i]);
        else
            entries->items[kept++] = entries->items[i];
    }
    entries->count = kept;
}

static void add_stored(struct strings *inherited, const struct given_option *option)
{
    char *value = option->spec->classes & CLASS_SECRET ? secrets_stored_form(option->value)
                                                       : xstrdup(option->value);

    strings_addf(inherited, "%s=%s", option->spec->name, value);
    free(value);
}

int options_apply(struct options *options, const struct given *given, struct error *err)
{
    for (size_t i = 0; i < given->count; i++) {
        if (given->options[i].spec->classes & CLASS_KEYED)
            continue;
        clear_value(options, given->options[i].spec);
        options_forget(&options->inherited, given->options[i].spec->name);
    }
    for (size_t i = 0; i < given->count; i++) {
        const struct given_option *option = &given->options[i];

        if (set_value(options, option->spec, option->value, err) < 0)
            return error_prefix(err, "%s", option->origin);
        if (!(option->spec->classes & CLASS_NOT_STORED))
            add_stored(&options->inherited, option);
    }
    return 0;
}

void options_free(struct options *options)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        clear_value(options, spec);
    strings_free(&options->inherited);
    strings_free(&options->passed_on);
    free(options->login.agent_folder);
    free(options->login.slurm_job);
}

int invocation_settle(struct invocation *call, const struct given *inherited, struct error *err)
{
    struct options *options = &call->options;

    options_free(options);
    options_init(options);
    options->style.colour = call->colour;
    options->settings.started_ms = clock_now_ms();
    if ((inherited && options_apply(options, inherited, err) < 0) ||
        options_apply(options, &call->config, err) < 0 ||
        options_apply(options, &call->arguments, err) < 0)
        return -1;
    if (options->nodes.topology && !call->topology_text &&
        user_file_text(options->nodes.topology, &call->topology_text, err) < 0)
        return error_prefix(err, "--topology");
    options->nodes.topology_text = call->topology_text;
    return 0;
}

bool invocation_gives(const struct invocation *call, const char *option)
{
    return given_has(&call->arguments, option) || given_has(&call->config, option);
}

void invocation_free(struct invocation *call)
{
    options_free(&call->options);
    given_free(&call->config);
    given_free(&call->arguments);
    free(call->topology_text);
    *call = (struct invocation){0};
}
