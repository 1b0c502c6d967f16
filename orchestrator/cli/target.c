#include "cli/target.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"
#include "db/history.h"

#define DIGITS "0123456789"
#define HCA_LETTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-."

enum {
    HCA_BYTES_MAX = 63, /* as in the kernel */
    PORT_DIGITS_MAX = 3,
};

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, DIGITS)];
}

/*
 * Both halves may hold colons: "[fd00::1]:22", "mlx5_0:3". An HCA starts with a letter, so a
 * number is the port of what stands before it. A slash or a closing quote is part of an ID.
 */
static const char *find_hca(const char *text)
{
    const char *last = strrchr(text, ':'), *before;
    struct in6_addr address;

    if (!last || strpbrk(last, "]/\"") || inet_pton(AF_INET6, text, &address) == 1)
        return NULL;
    if (!is_number(last + 1))
        return last + 1;
    before = memrchr(text, ':', (size_t)(last - text));
    return before && !strpbrk(before, "]/\"") && isalpha((unsigned char)before[1]) ? before + 1
                                                                                   : NULL;
}

static bool is_hca(const char *text)
{
    size_t length = strspn(text, HCA_LETTERS);
    const char *port = text[length] == ':' ? text + length + 1 : NULL;

    if (!isalpha((unsigned char)*text) || length > HCA_BYTES_MAX)
        return false;
    return port ? is_number(port) && *port != '0' && strlen(port) <= PORT_DIGITS_MAX
                : !text[length];
}

static bool is_node(const char *text)
{
    char *printable = text_printable(text);
    bool fit = *text && text_equal(printable, text);

    free(printable);
    return fit;
}

int targets_parse(const char *text, struct targets *out, struct error *err)
{
    const char *hca = find_hca(text);
    char *list = xstrndup(text, hca ? (size_t)(hca - text) - 1 : strlen(text));
    struct strings nodes = {0};
    int status = hostlist_expand(list, ROSTER_NODES_MAX, &nodes, err);

    if (status == 0 && (!nodes.count || !is_node(list) || (hca && !is_hca(hca))))
        status = error_set(err, "'%.200s' is not NODE or NODE:HCA, such as gpu03:mlx5_1", text);
    for (size_t i = 0; status == 0 && i < nodes.count; i++)
        *APPEND(out->items, out->count) =
            (struct exclusion_target){xstrdup(nodes.items[i]), xstrdup(hca)};
    strings_free(&nodes);
    free(list);
    return status;
}

static void set_node(struct exclusion_target *target, const char *id)
{
    free(target->node);
    target->node = xstrdup(id);
}

/* What looked like NODE:HCA may be the whole ID of a node or, where NODE is unknown, its name. */
int targets_resolve(struct db *db, struct targets *targets, struct error *err)
{
    struct strings nodes = {0}, wholes = {0}, ids = {0}, whole_ids = {0};
    int status;

    for (size_t i = 0; i < targets->count; i++) {
        const struct exclusion_target *target = &targets->items[i];

        strings_add(&nodes, target->node);
        strings_addf(&wholes, "%s:%s", target->node, target->hca ? target->hca : "");
    }
    status = query_node_names(db, &nodes, false, &ids, err);
    if (status == 0)
        status = query_node_names(db, &wholes, !strings_contain(&ids, NULL), &whole_ids, err);
    for (size_t i = 0; status == 0 && i < targets->count; i++) {
        struct exclusion_target *target = &targets->items[i];

        if (target->hca && whole_ids.items[i]) {
            set_node(target, whole_ids.items[i]);
            free(target->hca);
            target->hca = NULL;
        } else if (ids.items[i]) {
            set_node(target, ids.items[i]);
        }
    }
    strings_free(&nodes);
    strings_free(&wholes);
    strings_free(&ids);
    strings_free(&whole_ids);
    return status;
}

void targets_free(struct targets *targets)
{
    for (size_t i = 0; i < targets->count; i++) {
        free(targets->items[i].node);
        free(targets->items[i].hca);
    }
    free(targets->items);
    *targets = (struct targets){0};
}
