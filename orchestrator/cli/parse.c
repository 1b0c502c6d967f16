/* Command lines, config files and stored options -> lists of settings. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/suggest.h"
#include "common/user_file.h"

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
static void add_setting(struct given *given, const struct option_spec *spec, const char *value,
                        const char *folder, char *origin)
{
    bool path = spec->type == OPTION_PATH || spec->type == OPTION_PATHS;

    if (text_equal(value, "none") && /* as in ssh -F none */
        (text_equal(spec->name, "ssh-config") || text_equal(spec->name, "baseline")))
        path = false;
    if (text_equal(spec->name, "provider") && strchr(value, '/'))
        path = true;
    *APPEND(given->settings, given->count) =
        (struct setting){spec, path ? resolve_path(value, folder) : xstrdup(value), origin};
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
    add_setting(out, spec, value ? value : "yes", NULL, xasprintf("--%s", spec->name));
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
    const struct setting *latest = &given->settings[given->count - 1];
    enum option_type type = latest->spec->type;

    if (type == OPTION_SET || type == OPTION_NAMES || type == OPTION_PATTERNS ||
        type == OPTION_PATHS || type == OPTION_TEXTS || type == OPTION_EXPECT)
        return 0;
    for (const struct setting *earlier = given->settings; earlier < latest; earlier++)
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
    if (text_equal(name, "config") || text_equal(name, "help"))
        return error_set(err, "%s belongs on the command line", name);
    add_setting(out, spec, unquote(text_trim(line)), folder, xasprintf("%s: %s", place, name));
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

static void drop_settings(struct given *given, const struct option_spec *spec)
{
    size_t kept = 0;

    for (size_t i = 0; i < given->count; i++) {
        if (given->settings[i].spec != spec) {
            given->settings[kept++] = given->settings[i];
            continue;
        }
        free(given->settings[i].value);
        free(given->settings[i].origin);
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
            drop_settings(out, file.settings[i].spec);
        for (size_t i = 0; i < file.count; i++)
            *APPEND(out->settings, out->count) = file.settings[i];
        free(file.settings);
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
        add_setting(out, spec, stored->items[i] + length + 1, NULL,
                    xasprintf("the parent campaign's --%s", spec->name));
    }
    return 0;
}

bool given_has(const struct given *given, const char *name)
{
    for (size_t i = 0; i < given->count; i++)
        if (text_equal(given->settings[i].spec->name, name))
            return true;
    return false;
}

void given_free(struct given *given)
{
    for (size_t i = 0; i < given->count; i++) {
        free(given->settings[i].value);
        free(given->settings[i].origin);
    }
    free(given->settings);
    strings_free(&given->operands);
    *given = (struct given){0};
}
