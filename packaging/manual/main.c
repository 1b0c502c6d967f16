/* fill-in TEMPLATE OUTPUT: copies a template, with each marker replaced. It runs at build time. */
#include <errno.h>
#include <string.h>

#include "common/file.h"
#include "lifecycle/output.h"
#include "packaging/manual/parts.h"

#define VERSION_MARKER "@version@"

enum {
    TEMPLATE_LIMIT = 1 << 20
};

/* Each takes the place of the whole line that holds its marker, which may so be a comment. */
static const struct part {
    const char *marker;
    void (*write)(FILE *out);
} parts[] = {
    {"@man-commands@", man_write_commands},   {"@man-options@", man_write_options},
    {"@bash-commands@", bash_write_commands}, {"@bash-options@", bash_write_options},
    {"@bash-values@", bash_write_values},     {"@zsh-commands@", zsh_write_commands},
    {"@zsh-arguments@", zsh_write_arguments},
};

static void write_line(const char *line, FILE *out)
{
    const char *version = strstr(line, VERSION_MARKER);

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (strstr(line, parts[i].marker)) {
            parts[i].write(out);
            return;
        }
    }
    if (version)
        fprintf(out, "%.*s" RAILCHECK_VERSION, (int)(version - line), line);
    fprintf(out, "%s\n", version ? version + strlen(VERSION_MARKER) : line);
}

static int write_filled(char *template, const char *path, struct error *err)
{
    FILE *out = fopen(path, "w");
    bool failed;

    if (!out)
        return error_errno(err, errno, "%s", path);
    while (template && *template)
        write_line(strsep(&template, "\n"), out);
    failed = ferror(out);
    return fclose(out) != 0 || failed ? error_errno(err, errno, "%s", path) : 0;
}

int main(int argc, char **argv)
{
    struct buffer template = {0};
    struct error err;
    int status = EXIT_PASS;

    if (argc != 3) {
        fputs("usage: fill-in TEMPLATE OUTPUT\n", stderr);
        return EXIT_USAGE;
    }
    if (file_read(argv[1], TEMPLATE_LIMIT, &template, &err) < 0 ||
        write_filled(template.data, argv[2], &err) < 0)
        status = command_fail(EXIT_INCOMPLETE, &err);
    buffer_free(&template);
    return status;
}
