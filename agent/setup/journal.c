#include "agent/setup/journal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/setup/plan.h"

static char *path_of(const char *tag)
{
    return xasprintf("/run/%s.json", tag);
}

static int write_journal(const char *tag, const struct changes *changes, struct error *err)
{
    char *path = path_of(tag), *draft = xasprintf("%s.new", path);
    json_t *json = schema_encode(&changes_schema, changes);
    int status = 0;

    if (json_dump_file(json, draft, JSON_INDENT(2)) < 0 || rename(draft, path) < 0) {
        status = error_errno(err, errno, "cannot write %s", path);
        unlink(draft);
    }
    json_decref(json);
    free(draft);
    free(path);
    return status;
}

static int read_journal(const char *path, struct changes *out, struct error *err)
{
    json_error_t why;
    json_t *json = json_load_file(path, 0, &why);
    int status =
        json ? schema_decode(&changes_schema, json, out, err) : error_set(err, "%s", why.text);

    json_decref(json);
    return status < 0 ? error_prefix(err, "cannot read %s", path) : 0;
}

/* The network is read anew, as the later changes have been taken back by now. */
static bool must_stay(const struct change *change)
{
    struct network network;
    struct error ignored;
    bool stays = network_read(&network, &ignored) == 0 && plan_keeps(&network, change);

    network_free(&network);
    return stays;
}

/* One that will not go keeps neither the others from going nor the journal from staying. */
static int revert_all(const char *tag, const struct changes *changes, struct error *err)
{
    char *path = path_of(tag);
    int status = 0;

    for (size_t i = changes->count; i-- > 0;)
        if (!must_stay(&changes->items[i]) && change_revert(&changes->items[i], err) < 0)
            status = -1;
    if (status == 0 && unlink(path) < 0 && errno != ENOENT)
        status = error_errno(err, errno, "cannot delete %s", path);
    free(path);
    return status;
}

int journal_apply(const char *tag, const struct changes *changes, struct error *err)
{
    struct changes made = {changes->items, 0};
    struct error ignored; /* The journal then stays, for railcheck cleanup. */

    if (write_journal(tag, changes, err) < 0)
        return -1;
    while (made.count < changes->count && change_make(&changes->items[made.count], err) == 0)
        made.count++;
    if (made.count == changes->count)
        return 0;
    revert_all(tag, &made, &ignored);
    return -1;
}

int journal_revert(const char *tag, struct error *err)
{
    struct changes changes = {0};
    char *path = path_of(tag);
    int status = 0;

    if (journal_exists(tag) && (status = read_journal(path, &changes, err)) == 0)
        status = revert_all(tag, &changes, err);
    schema_free(&changes_schema, &changes);
    free(path);
    return status;
}

bool journal_exists(const char *tag)
{
    char *path = path_of(tag);
    bool exists = access(path, F_OK) == 0;

    free(path);
    return exists;
}
