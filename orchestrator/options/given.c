#include "options/given.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/user_file.h"

enum {
    WORD_MAX = 32,
    EDITS_MAX = 2
};

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b), row[WORD_MAX + 1];

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t swapped = diagonal + (*a != b[j - 1]);

            diagonal = row[j];
            row[j] = least(swapped, least(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void suggestion_offer(struct suggestion *suggestion, const char *word)
{
    size_t distance;

    if (strlen(word) > WORD_MAX || strlen(suggestion->typed) <= EDITS_MAX)
        return;
    distance = edit_distance(suggestion->typed, word);
    if (distance > EDITS_MAX && !strstr(word, suggestion->typed))
        return;
    if (!suggestion->best || distance < suggestion->distance) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}

static const struct option_spec *find_name(enum command_id command, const char *name,
                                           const char *dashes, struct error *err)
{
    struct suggestion near = {.typed = name};
    bool elsewhere = false;

    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        elsewhere |= text_equal(spec->name, name);
        if (!(spec->commands & command))
            continue;
        if (text_equal(spec->name, name))
            return spec;
        suggestion_offer(&near, spec->name);
    }
    if (near.best)
        error_set(err, "unknown option %s%.80s; did you mean %s%s?", dashes, name, dashes,
                  near.best);
    else if (elsewhere)
        error_set(err, "%s%s is an option of another command; --help lists this one's", dashes,
                  name);
    else
        error_set(err, "unknown option %s%.80s; --help lists the options", dashes, name);
    return NULL;
}

static const struct option_spec *find_letter(enum command_id command, char letter,
                                             struct error *err)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        if (spec->commands & command && spec->letter == letter)
            return spec;
    error_set(err, "unknown option -%c; --help lists the options", letter);
    return NULL;
}

/* Absolute, so that a rerun finds it from any folder. A NULL `folder` is the current one. */
static char *resolve_path(const char *path, const char *folder)
{
    const char *home = getenv("HOME");
    char *current, *resolved;

    if (home && text_starts_with(path, "~/"))
        return xasprintf("%s%s", home, path + 1);
    if (*path == '/' || *path == '\0')
        return xstrdup(path);
    if (folder)
        return xasprintf("%s/%s", folder, path);
    current = getcwd(NULL, 0);
    resolved = xasprintf("%s/%s", current ? current : ".", path);
    free(current);
    return resolved;
}

/* Takes over `origin`. */
static void add_option(struct given *given, const struct option_spec *spec, const char *value,
                       const char *folder, char *origin)
{
    bool path = spec->type == OPTION_PATH || spec->type == OPTION_PATHS
                    ? !option_is_unset(spec, value)
                    : spec->classes & CLASS_MAY_BE_PATH && strchr(value, '/');

    *APPEND(given->options, given->count) =
        (struct given_option){spec, path ? resolve_path(value, folder) : xstrdup(value), origin};
}

/* Reads the option at `*words`, and moves on to its value if that is the next word. */
static int read_option(enum command_id command, char *const **words, struct given *out,
                       struct error *err)
{
    const char *word = **words, *value;
    const struct option_spec *spec;

    if (word[1] == '-') {
        char *name = xstrndup(word + 2, strcspn(word + 2, "="));

        spec = find_name(command, name, "--", err);
        value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
        free(name);
    } else {
        spec = find_letter(command, word[1], err);
        value = word[2] ? word + 2 : NULL;
    }
    if (!spec)
        return -1;
    if (!value && spec->type != OPTION_FLAG) {
        if (!(*words)[1] || text_starts_with((*words)[1], "--"))
            return error_set(err, "--%s needs a value: --%s %s", spec->name, spec->name,
                             spec->value_name);
        value = *++*words;
    }
    add_option(out, spec, value ? value : "yes", NULL, xasprintf("--%s", spec->name));
    return 0;
}

int given_from_arguments(enum command_id command, char *const *words, struct given *out,
                         struct error *err)
{
    bool only_operands = false;

    for (; *words; words++) {
        if (only_operands || **words != '-' || text_equal(*words, "-"))
            strings_add(&out->operands, *words);
        else if (text_equal(*words, "--"))
            only_operands = true;
        else if (read_option(command, &words, out, err) < 0)
            return -1;
    }
    return 0;
}

static char *unquote(char *value)
{
    size_t length = strlen(value);

    if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

/* Lists add up; of two values for anything else, nobody can tell which is meant. */
static int check_latest_agrees(const struct given *given, struct error *err)
{
    const struct given_option *latest = &given->options[given->count - 1];

    if (option_is_list(latest->spec))
        return 0;
    for (const struct given_option *earlier = given->options; earlier < latest; earlier++)
        if (earlier->spec == latest->spec && !text_equal(earlier->value, latest->value))
            return error_set(err, "%s is set before, to '%.80s'; keep one line", latest->spec->name,
                             earlier->value);
    return 0;
}

static int read_config_line(enum command_id command, char *line, const char *folder,
                            const char *place, struct given *out, struct error *err)
{
    char *name = text_trim(strsep(&line, "="));
    const struct option_spec *spec;

    if (!line)
        return error_set(err, "'%.80s' is not of the form name = value", name);
    name += strspn(name, "-");
    for (char *at = name; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    spec = find_name(command, name, "", err);
    if (!spec)
        return -1;
    if (spec->classes & CLASS_NOT_IN_CONFIG)
        return error_set(err, "%s belongs on the command line", name);
    add_option(out, spec, unquote(text_trim(line)), folder, xasprintf("%s: %s", place, name));
    return check_latest_agrees(out, err);
}

int given_from_config(enum command_id command, const char *path, struct given *out,
                      struct error *err)
{
    char *text, *rest, *line, *folder;
    int number = 0, status = 0;

    if (user_file_text(path, &text, err) < 0)
        return error_prefix(err, "--config");
    folder = xstrndup(path, (size_t)(strrchr(path, '/') - path));
    for (rest = text; status == 0 && (line = user_file_next_line(&rest, &number));) {
        char *place = xasprintf("%s:%d", path, number);

        if (read_config_line(command, line, folder, place, out, err) < 0)
            status = error_prefix(err, "%s", place);
        free(place);
    }
    free(folder);
    free(text);
    return status;
}

static void drop_option(struct given *given, const struct option_spec *spec)
{
    size_t kept = 0;

    for (size_t i = 0; i < given->count; i++) {
        if (given->options[i].spec != spec) {
            given->options[kept++] = given->options[i];
            continue;
        }
        free(given->options[i].value);
        free(given->options[i].origin);
    }
    given->count = kept;
}

int given_from_configs(enum command_id command, const struct strings *paths, struct given *out,
                       struct error *err)
{
    int status = 0;

    for (size_t p = 0; status == 0 && p < paths->count; p++) {
        struct given file = {0};

        status = given_from_config(command, paths->items[p], &file, err);
        for (size_t i = 0; i < file.count; i++)
            if (!(file.options[i].spec->classes & CLASS_KEYED))
                drop_option(out, file.options[i].spec);
        for (size_t i = 0; i < file.count; i++)
            *APPEND(out->options, out->count) = file.options[i];
        free(file.options);
    }
    return status;
}

int given_from_stored(const struct strings *stored, struct given *out, struct error *err)
{
    for (size_t i = 0; i < stored->count; i++) {
        size_t length = strcspn(stored->items[i], "=");
        char *name = xstrndup(stored->items[i], length);
        const struct option_spec *spec = find_name(COMMAND_RUN, name, "--", err);

        free(name);
        if (!spec)
            return error_prefix(err, "the parent campaign needs a newer railcheck");
        add_option(out, spec, stored->items[i] + length + 1, NULL,
                   xasprintf("the parent campaign's --%s", spec->name));
    }
    return 0;
}

bool given_has(const struct given *given, const char *name)
{
    for (size_t i = 0; i < given->count; i++)
        if (text_equal(given->options[i].spec->name, name))
            return true;
    return false;
}

void given_free(struct given *given)
{
    for (size_t i = 0; i < given->count; i++) {
        free(given->options[i].value);
        free(given->options[i].origin);
    }
    free(given->options);
    strings_free(&given->operands);
    *given = (struct given){0};
}
