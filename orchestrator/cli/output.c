/* Where a campaign's reports go. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/output_file.h"

#define FORMATS "text, json, csv, html, junit, prometheus or hostlist"

struct output {
    enum format format;
    const char *path;
};

static int format_of_ending(struct output *output, struct error *err)
{
    static const struct {
        const char *ending;
        enum format format;
    } endings[] = {{".txt", FORMAT_TEXT},        {".json", FORMAT_JSON},
                   {".csv", FORMAT_CSV},         {".html", FORMAT_HTML},
                   {".htm", FORMAT_HTML},        {".xml", FORMAT_JUNIT},
                   {".prom", FORMAT_PROMETHEUS}, {".hostlist", FORMAT_HOSTLIST}};
    const char *ending = strrchr(output->path, '.');

    for (size_t i = 0; ending && i < COUNT_OF(endings); i++) {
        if (strcasecmp(ending, endings[i].ending) == 0) {
            output->format = endings[i].format;
            return 0;
        }
    }
    return error_set(err, "its ending names no format; write FORMAT=FILE, with " FORMATS);
}

/* A word before "=" is always taken for a format, so that a slip does not become a file's name. */
static int parse_output(const char *text, struct output *out, struct error *err)
{
    size_t letters = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    char *word;
    int format;

    *out = (struct output){.path = text};
    if (text[letters] != '=')
        return format_of_ending(out, err);
    word = xstrndup(text, letters);
    format = names_find(format_names, word);
    free(word);
    if (format < 0)
        return error_set(err, "'%.*s' is not one of " FORMATS, (int)letters, text);
    *out = (struct output){(enum format)format, text + letters + 1};
    if (!*out->path || text_equal(out->path, "-"))
        return error_set(err, "name a file; --format chooses what goes to standard output");
    return 0;
}

static int check_output(const char *text, struct strings *targets, unsigned *formats,
                        struct error *err)
{
    struct output output;
    char *target;
    int status = 0;

    if (parse_output(text, &output, err) < 0 || output_file_check(output.path, &target, err) < 0)
        return -1;
    if (target && strings_contain(targets, target))
        status = error_set(err, "another --output names the same file");
    strings_add(targets, target);
    *formats |= 1u << output.format;
    free(target);
    return status;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;

    return stat(a, &x) == 0 && stat(b, &y) == 0 && S_ISREG(x.st_mode) && x.st_dev == y.st_dev &&
           x.st_ino == y.st_ino;
}

int output_check_spares(const struct options *options, const char *what, const char *path,
                        struct error *err)
{
    struct output output;

    for (size_t i = 0; path && i < options->outputs.count; i++)
        if (parse_output(options->outputs.items[i], &output, err) == 0 &&
            is_same_file(output.path, path))
            return error_set(err, "--output %.300s: it is %s, which the report would replace",
                             options->outputs.items[i], what);
    return 0;
}

static int check_inputs_spared(const struct options *options, struct error *err)
{
    for (size_t i = 0; i < options->configs.count; i++)
        if (output_check_spares(options, "a config file", options->configs.items[i], err) < 0)
            return -1;
    if (output_check_spares(options, "the topology", options->nodes.topology, err) < 0)
        return -1;
    return output_check_spares(options, "the baseline", options->baseline, err);
}

int command_check_outputs(const struct options *options, struct error *err)
{
    unsigned formats = 1u << options->style.format;
    struct strings targets = {0};
    int status = check_inputs_spared(options, err);

    for (size_t i = 0; status == 0 && i < options->outputs.count; i++)
        if (check_output(options->outputs.items[i], &targets, &formats, err) < 0)
            status = error_prefix(err, "--output %.300s", options->outputs.items[i]);
    strings_free(&targets);
    if (status == 0 && options->style.statuses && !(formats >> FORMAT_HOSTLIST & 1))
        return error_set(err, "--status chooses the nodes of a hostlist; add --format hostlist");
    return status;
}

static int write_output(struct db *db, int campaign, const char *text, struct report_style style,
                        struct error *err)
{
    struct output_file file;
    struct output output;

    if (parse_output(text, &output, err) < 0)
        return -1;
    if (is_same_file(output.path, db_path(db))) /* It may be newer than the check. */
        return error_set(err, "it is the database, which the report would replace");
    if (output_file_open(output.path, &file, err) < 0)
        return -1;
    style.format = output.format;
    style.colour = false;
    return output_file_close(&file, report_campaign(db, campaign, &style, file.stream, err), err);
}

int command_write_reports(struct db *db, int campaign, const struct options *options,
                          struct error *err)
{
    size_t lost = 0;

    /* Files come first, since a reader of standard output that has gone may end the process. */
    for (size_t i = 0; i < options->outputs.count; i++) {
        if (write_output(db, campaign, options->outputs.items[i], options->style, err) < 0) {
            error_prefix(err, "--output %.300s", options->outputs.items[i]);
            command_fail(EXIT_INCOMPLETE, err);
            lost++;
        }
    }
    if (report_campaign(db, campaign, &options->style, stdout, err) < 0)
        return -1;
    if (lost)
        return error_set(err,
                         "%zu of %zu files could not be written; the campaign is stored, and "
                         "railcheck report %d --output writes them again",
                         lost, options->outputs.count, campaign);
    return 0;
}
