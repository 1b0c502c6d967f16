/* Checks the values of options and puts them in their places. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/options.h"
#include "common/hostlist.h"
#include "history/baseline.h"
#include "model/secrets.h"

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
    }
}

static int parse_name(const char *const *names, const char *text, int *out, struct error *err)
{
    struct buffer known = {0};

    for (int i = 0; names[i]; i++) {
        if (strcasecmp(names[i], text) == 0) {
            *out = i;
            return 0;
        }
    }
    for (size_t i = 0; names[i]; i++)
        buffer_printf(&known, "%s%s", i ? ", " : "", names[i]);
    error_set(err, "'%.80s' is not one of %s", text, buffer_text(&known));
    buffer_free(&known);
    return -1;
}

static int parse_flag(const char *text, bool *out, struct error *err)
{
    static const char *const names[] = {"no", "yes", "false", "true", NULL};
    int found;

    if (parse_name(names, text, &found, err) < 0)
        return -1;
    *out = found % 2;
    return 0;
}

/* What a unit multiplies by; 0 for one that the option does not take. */
static double unit_factor(enum option_type type, const char *unit)
{
    static const struct {
        enum option_type type;
        const char *names[3];
        double factor;
    } units[] = {
        {OPTION_SECONDS, {"s"}, 1},
        {OPTION_TIME, {"s", "sec"}, 1},
        {OPTION_TIME, {"m", "min"}, 60},
        {OPTION_TIME, {"h"}, 3600},
        {OPTION_TIME, {"d"}, 86400},
        {OPTION_BYTES, {"K", "KB", "KiB"}, 0x1p10},
        {OPTION_BYTES, {"M", "MB", "MiB"}, 0x1p20},
        {OPTION_BYTES, {"G", "GB", "GiB"}, 0x1p30},
    };

    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (size_t j = 0; j < COUNT_OF(units[i].names) && units[i].names[j]; j++)
            if (units[i].type == type && strcasecmp(unit, units[i].names[j]) == 0)
                return units[i].factor;
    return *unit ? 0 : 1;
}

int option_parse_number(const struct option_spec *spec, const char *text, double *out,
                        struct error *err)
{
    static const char *const kinds[] = {
        [OPTION_INT] = "a whole number",
        [OPTION_REAL] = "a number",
        [OPTION_SECONDS] = "a number of seconds",
        [OPTION_TIME] = "a time (such as 90s, 30m or 2h), in seconds",
        [OPTION_BYTES] = "a size (such as 16M)",
    };
    bool hex = spec->type == OPTION_HEX;
    char *unit;
    double number = hex ? (double)strtol(text, &unit, 16) : strtod(text, &unit);
    double factor = unit_factor(spec->type, unit + strspn(unit, " "));

    *out = number * factor;
    if (unit != text && factor > 0 && *out >= spec->least && *out <= spec->most &&
        (spec->type != OPTION_INT || *out == floor(*out)))
        return 0;
    if (hex)
        return error_set(err, "'%.80s' is not a hexadecimal number from %#x to %#x", text,
                         (unsigned)spec->least, (unsigned)spec->most);
    return error_set(err, "'%.80s' is not %s from %.12g to %.12g", text, kinds[spec->type],
                     spec->least, spec->most);
}

static int set_number(const struct option_spec *spec, const char *text, void *at, struct error *err)
{
    double number;

    if (spec->unset && strcasecmp(text, spec->unset) == 0)
        number = UNKNOWN;
    else if (option_parse_number(spec, text, &number, err) < 0)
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
        else if ((status = parse_name(spec->names, item, &bit, err)) == 0)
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
        return parse_name(spec->names, text, at, err);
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

void options_forget(struct strings *inherited, const char *name)
{
    size_t kept = 0, length = strlen(name);

    for (size_t i = 0; i < inherited->count; i++) {
        if (text_starts_with(inherited->items[i], name) && inherited->items[i][length] == '=')
            free(inherited->items[i]);
        else
            inherited->items[kept++] = inherited->items[i];
    }
    inherited->count = kept;
}

static void bequeath(struct strings *inherited, const struct setting *setting)
{
    char *value =
        setting->spec->keyed ? secrets_stored_form(setting->value) : xstrdup(setting->value);

    strings_addf(inherited, "%s=%s", setting->spec->name, value);
    free(value);
}

int options_apply(struct options *options, const struct given *given, struct error *err)
{
    for (size_t i = 0; i < given->count; i++) {
        if (given->settings[i].spec->keyed)
            continue;
        clear_value(options, given->settings[i].spec);
        options_forget(&options->inherited, given->settings[i].spec->name);
    }
    for (size_t i = 0; i < given->count; i++) {
        const struct setting *setting = &given->settings[i];

        if (set_value(options, setting->spec, setting->value, err) < 0)
            return error_prefix(err, "%s", setting->origin);
        if (!setting->spec->own)
            bequeath(&options->inherited, setting);
    }
    return 0;
}

void options_bearing_on_figures(struct strings *names)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        if (spec->bears_on_figures)
            strings_add(names, spec->name);
}

void options_free(struct options *options)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        clear_value(options, spec);
    strings_free(&options->inherited);
    strings_free(&options->passed_on);
    baseline_free(&options->settings.baseline);
    free(options->login.agent_folder);
    free(options->login.slurm_job);
}
