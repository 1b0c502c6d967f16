/* Nodes as one argument for scontrol or pdsh. */
#include "model/hostlist.h"

#include <stdlib.h>
#include <string.h>

#include "report/describe.h"
#include "report/format.h"

#define ALPHANUMERIC "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Anything else could be read as a range, as two names, as an option or by the shell. */
static bool is_plain(const char *name)
{
    return strspn(name, ALPHANUMERIC "_:/") > 0 && !name[strspn(name, ALPHANUMERIC "_:/.-@%+")];
}

static int write_names(struct strings *names, FILE *out, struct error *err)
{
    char *folded;

    for (size_t i = 0; i < names->count; i++)
        if (!is_plain(names->items[i]))
            return error_set(err,
                             "a hostlist cannot hold the node '%.200s', since it would be read as "
                             "something else; use --format json or csv",
                             names->items[i]);
    if (names->count == 0) /* Not even a newline, so that `test -s` and `xargs -r` see nothing. */
        return 0;
    folded = hostlist_fold(names, 0);
    fprintf(out, "%s\n", folded);
    free(folded);
    return 0;
}

static int write_campaign(const struct report *report, const struct campaign_rows *rows,
                          struct error *err)
{
    struct strings names = {0};
    int status;

    describe_nodes(rows, report->style->statuses ? report->style->statuses : 1u << NODE_BAD,
                   &names);
    status = write_names(&names, report->out, err);
    strings_free(&names);
    return status;
}

const struct format_ops hostlist_format = {write_campaign};
