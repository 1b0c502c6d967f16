#include "inventory/inventory.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/user_file.h"
#include "inventory/ansible.h"
#include "inventory/json.h"
#include "inventory/list.h"
#include "inventory/table.h"
#include "inventory/topology.h"

/* The first that fits reads the file. A reader may name its form more closely. */
static const struct form {
    const char *name;
    bool (*fits)(const char *text);
    int (*read)(struct collector *c, char *text, struct error *err);
} forms[] = {
    {"JSON", is_json, read_json},    {"Slurm topology", is_topology, read_topology},
    {"YAML", is_yaml, read_yaml},    {"Ansible INI", is_ini, read_ini},
    {"table", is_table, read_table}, {"list", NULL, read_list},
};

/* How lines start that `oci ... 2>&1` leaves in a file. */
static const struct {
    const char *start;
    const char *cure;
} messages[] = {
    {"WARNING: This operation supports pagination", "the list is not whole: run oci with --all"},
    {"Query returned empty result", "the query matched nothing"},
    {"ServiceError:"},
    {"TransientServiceError:"},
    {"RequestException:"},
    {"Traceback (most recent call last)"},
    {"Usage: "},
    {"Error: "},
    {"ERROR: "},
    {"Abort:"},
    {"WARNING: ", "save only the command's standard output"},
    {"Warning: ", "save only the command's standard output"},
};

static int refuse_messages(struct collector *c, const char *text, struct error *err)
{
    for (int number = 1; *text; number++) {
        size_t length = strcspn(text, "\n");

        for (size_t i = 0; i < COUNT_OF(messages); i++) {
            if (*text != *messages[i].start || !text_starts_with(text, messages[i].start))
                continue;
            c->line = number;
            return error_set(err, "'%.*s' is a program's message, not a node; %s",
                             length > 60 ? 60 : (int)length, text,
                             messages[i].cure ? messages[i].cure
                                              : "the command that wrote the file failed");
        }
        text += length + (text[length] == '\n');
    }
    return 0;
}

static int read_any(struct collector *c, const char *text, struct error *err)
{
    const struct form *form = forms;
    char *copy;
    int status;

    if (refuse_messages(c, text, err) < 0)
        return -1;
    while (form->fits && !form->fits(text))
        form++;
    c->remarks->form = form->name;
    copy = xstrdup(text);
    status = form->read(c, copy, err);
    free(copy);
    return status;
}

int inventory_parse(const char *source, const char *text, enum naming_rule rule, struct roster *out,
                    struct inventory_remarks *remarks, struct error *err)
{
    struct collector c = {.source = source, .rule = rule, .remarks = remarks};

    if (collector_finish(&c, read_any(&c, text, err), out, err) < 0)
        return -1;
    if (out->node_count == 0)
        return error_set(err, "%s lists no nodes (read as: %s)", source, remarks->form);
    return 0;
}

int inventory_read(const char *path, enum naming_rule rule, struct roster *out,
                   struct inventory_remarks *remarks, struct error *err)
{
    char *text;
    int status;

    *out = (struct roster){0};
    if (user_file_text(path, &text, err) < 0)
        return error_prefix(err, "cannot read the inventory");
    status = inventory_parse(user_file_name(path), text, rule, out, remarks, err);
    free(text);
    return status;
}

int inventory_from_hostlist(const char *source, const char *list, enum naming_rule rule,
                            struct roster *out, struct error *err)
{
    struct collector c = {.source = source, .rule = rule};

    return collector_finish(&c, collector_add_hostlist(&c, list, (struct entry){0}, err), out, err);
}
