#include "lifecycle/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"

void output_say(const char *format, ...)
{
    va_list args;
    char *text, *safe;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    safe = text_printable(text);
    fprintf(stderr, "%s\n", safe);
    free(safe);
    free(text);
}

int command_fail(enum exit_status status, const struct error *err)
{
    output_say("railcheck: %s", err->text);
    return (int)status;
}

/* SIGPIPE is otherwise ignored, since a socket that closes must not end a campaign. */
static ssize_t write_standard_output(void *cookie, const char *bytes, size_t length)
{
    enum without_reader rule = *(const enum without_reader *)cookie;

    for (size_t done = 0; done < length;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, bytes + done, length - done));

        if (wrote < 0 && errno == EPIPE && rule == WITHOUT_READER_END) {
            signal(SIGPIPE, SIG_DFL);
            raise(SIGPIPE);
        }
        if (wrote < 0)
            return (ssize_t)(errno == EPIPE && rule == WITHOUT_READER_GO_ON ? length : done);
        done += (size_t)wrote;
    }
    return (ssize_t)length;
}

void output_start(enum without_reader rule)
{
    static enum without_reader cookie; /* Standard output is never closed. */

    if (isatty(STDOUT_FILENO))
        return;
    cookie = rule;
    stdout = alloc_checked(
        fopencookie(&cookie, "w", (cookie_io_functions_t){.write = write_standard_output}));
    __fsetlocking(stdout, FSETLOCKING_BYCALLER); /* Or each character would take a lock. */
}

/* A file that is replaced whole or not at all, so that no reader sees half of it. */
struct output_file {
    FILE *stream;
    char *target;    /* with links followed */
    char *temporary; /* NULL for a device or a pipe, which is written in place */
};

static bool is_database(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char head[sizeof magic] = "";
    FILE *file = fopen(path, "re");
    bool found = file && fread(head, sizeof head, 1, file) && !memcmp(head, magic, sizeof head);

    if (file)
        fclose(file);
    return found;
}

/* NULL, with errno set, where the folder is not there. */
static char *resolve(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    char *whole = realpath(path, NULL), *given, *folder;

    if (whole || errno != ENOENT)
        return whole;
    given = xasprintf("%.*s.", (int)(name - path), path);
    folder = realpath(given, NULL);
    whole = folder ? xasprintf("%s/%s", folder, name) : NULL;
    free(folder);
    free(given);
    return whole;
}

static int choose_mode(const char *target, mode_t *mode, struct error *err)
{
    mode_t mask = umask(0);
    struct stat about;

    umask(mask);
    *mode = 0666 & ~mask;
    if (stat(target, &about) < 0)
        return 0;
    if (S_ISDIR(about.st_mode))
        return error_set(err, "it is a folder; name a file in it");
    if (is_database(target))
        return error_set(err, "it is a database, which the report would replace");
    if (access(target, W_OK) < 0)
        return error_errno(err, errno, "cannot replace it");
    *mode = about.st_mode & 0777;
    return 0;
}

/* The name is hidden and ends in no known way, so that a collector does not read it. */
static int open_beside(struct output_file *file, const char *path, struct error *err)
{
    mode_t mode;
    int fd;

    file->target = resolve(path);
    if (!file->target)
        return error_errno(err, errno, "cannot find its folder");
    if (choose_mode(file->target, &mode, err) < 0)
        return -1;
    file->temporary = xasprintf("%.*s/.railcheck.XXXXXX",
                                (int)(strrchr(file->target, '/') - file->target), file->target);
    fd = mkostemp(file->temporary, O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "cannot create a file in its folder");
    (void)fchmod(fd, mode); /* Some file systems have no modes. */
    return fd;
}

/* A pipe that nobody reads fails at once, where it would wait for ever. */
static int open_stream(const char *path, struct error *err)
{
    int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (fd < 0)
        return error_errno(err, errno, "cannot open it");
    (void)fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}

static int output_file_open(const char *path, struct output_file *out, struct error *err)
{
    struct output_file file = {0};
    int fd = file_is_stream(path) ? open_stream(path, err) : open_beside(&file, path, err);

    if (fd < 0) {
        free(file.temporary);
        free(file.target);
        return -1;
    }
    file.stream = alloc_checked(fdopen(fd, "w"));
    *out = file;
    return 0;
}

/* Puts the file in place when `status` is 0, and drops it otherwise. Returns the status of both. */
static int output_file_close(struct output_file *file, int status, struct error *err)
{
    if (status == 0 && (fflush(file->stream) != 0 ||
                        (file->temporary && fsync(fileno(file->stream)) < 0 && errno != EINVAL)))
        status = error_errno(err, errno, "cannot write it");
    if (fclose(file->stream) != 0 && status == 0)
        status = error_errno(err, errno, "cannot write it");
    if (file->temporary && status == 0 && rename(file->temporary, file->target) < 0)
        status = error_errno(err, errno, "cannot replace it");
    if (file->temporary && status < 0)
        unlink(file->temporary);
    free(file->temporary);
    free(file->target);
    return status;
}

/* Whether output_file_open would work. Leaves nothing behind. The caller frees `*target`. */
static int output_file_check(const char *path, char **target, struct error *err)
{
    struct output_file file;

    *target = NULL;
    /* Opening a pipe and closing it would end its reader. */
    if (file_is_stream(path))
        return access(path, W_OK) < 0 ? error_errno(err, errno, "cannot write it") : 0;
    if (output_file_open(path, &file, err) < 0)
        return -1;
    *target = xstrdup(file.target);
    output_file_close(&file, -1, err);
    return 0;
}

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
    int status = 0;

    for (const struct option_spec *spec = option_specs; status == 0 && spec->name; spec++) {
        const void *at = (const char *)options + spec->offset;
        const struct strings *paths = at;
        char what[64];

        snprintf(what, sizeof what, "the file of --%s", spec->name);
        if (spec->type == OPTION_PATH || spec->classes & CLASS_MAY_BE_PATH)
            status = output_check_spares(options, what, *(char *const *)at, err);
        for (size_t i = 0; spec->type == OPTION_PATHS && status == 0 && i < paths->count; i++)
            status = output_check_spares(options, what, paths->items[i], err);
    }
    return status;
}

int output_check(const struct options *options, struct error *err)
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

int output_write_reports(struct db *db, int campaign, const struct options *options,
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
