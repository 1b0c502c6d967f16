#include "inventory/record.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/alloc.h"

enum {
    ROW_NUMBER_DIGITS_MAX = 6
};

#define HEADINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const *const headings[] = {
    [COLUMN_INSTANCE] = HEADINGS("ocid", "ocids", "instanceid", "instanceids", "instanceocid"),
    [COLUMN_ID] = HEADINGS("id", "ids", "nodeid", "instance", "instances"),
    [COLUMN_HOST] =
        HEADINGS("host", "hosts", "hostname", "hostnames", "node", "nodes", "nodename", "nodelist"),
    [COLUMN_NAME] = HEADINGS("name", "displayname", "instancename", "servername"),
    [COLUMN_ADDRESS] = HEADINGS("address", "addresses", "addr", "ip", "ips", "ipaddress", "ipaddr",
                                "privateip", "privateipaddress", "internalip", "ansiblehost"),
    [COLUMN_PUBLIC_ADDRESS] = HEADINGS("publicip", "publicipaddress"),
    [COLUMN_USER] = HEADINGS("user", "username", "sshuser", "ansibleuser"),
    [COLUMN_PORT] = HEADINGS("port", "sshport", "ansibleport"),
    [COLUMN_GROUP] = HEADINGS("group", "switchgroup", "switch", "leaf", "computelocalblockid"),
    [COLUMN_SHAPE] = HEADINGS("shape", "instanceshape"),
    [COLUMN_STATE] = HEADINGS("lifecyclestate", "state"),
    [COLUMN_PRIMARY] = HEADINGS("isprimary"),
};

enum column column_of(const char *heading)
{
    char plain[32] = "";
    size_t length = 0;

    for (; *heading && length + 1 < sizeof plain; heading++)
        if (isalnum((unsigned char)*heading))
            plain[length++] = (char)tolower((unsigned char)*heading);
    for (enum column column = 0; column < COLUMN_UNKNOWN; column++)
        if (names_find(headings[column], plain) >= 0)
            return column;
    return COLUMN_UNKNOWN;
}

bool column_names_node(enum column column)
{
    return column == COLUMN_INSTANCE || column == COLUMN_ID || column == COLUMN_HOST ||
           column == COLUMN_NAME || column == COLUMN_ADDRESS || column == COLUMN_PUBLIC_ADDRESS;
}

int record_set(struct record *record, enum column column, const char *value, struct error *err)
{
    const char *earlier = column == COLUMN_UNKNOWN ? NULL : record->values[column];

    if (column == COLUMN_UNKNOWN || !value || !*value)
        return 0;
    if (earlier && !text_equal(earlier, value) && column != COLUMN_STATE &&
        column != COLUMN_PRIMARY)
        return error_set(err, "two columns give the %s, '%.80s' and '%.80s'; rename one",
                         headings[column][0], earlier, value);
    record->values[column] = value;
    return 0;
}

static bool is_any_of(const char *text, const char *const *words)
{
    while (text && *words)
        if (strcasecmp(text, *words++) == 0)
            return true;
    return false;
}

/* The ID of a VNIC, a subnet or the like. */
static bool is_other_resource(const char *id)
{
    static const char *const kinds[] = {"ocid1.instance.", "ocid1.clusternetwork.",
                                        "ocid1.instancepool.", "ocid1.computecluster."};

    if (!id || !text_starts_with(id, "ocid1."))
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts_with(id, kinds[i]))
            return false;
    return true;
}

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

/* Some clouds number their instances, with more digits than a table has rows. */
static bool is_row_number(const char *id, enum naming_rule rule)
{
    return !id[strspn(id, "0123456789")] &&
           (rule == NAMING_HOSTS || strlen(id) <= ROW_NUMBER_DIGITS_MAX);
}

/* An "id" may be a row's number, and a "name" a label such as "GPU node 1". */
static struct entry entry_of(const char *const *values, enum naming_rule rule)
{
    const char *id = values[COLUMN_ID], *host = values[COLUMN_HOST], *name = values[COLUMN_NAME];
    const char *address = either(values[COLUMN_ADDRESS], values[COLUMN_PUBLIC_ADDRESS]);
    struct entry entry = {.user = values[COLUMN_USER],
                          .port = values[COLUMN_PORT],
                          .group = values[COLUMN_GROUP],
                          .shape = values[COLUMN_SHAPE],
                          .verbatim = values[COLUMN_INSTANCE]};
    struct error ignored;

    if (is_other_resource(id))
        id = name = NULL;
    if (id && is_row_number(id, rule) && (host || name || address))
        id = NULL;
    id = either(values[COLUMN_INSTANCE], id);
    if (host && !address && (id || name_is_address(host))) {
        address = host;
        host = NULL;
    }
    entry.name = either(host, name);
    if (name && address && inventory_check_host(name, &ignored) < 0 && !strchr(name, '['))
        name = NULL;
    entry.pattern = either(either(id, host), either(name, address));
    entry.address = text_equal(address, entry.pattern) ? NULL : address;
    entry.name = text_equal(entry.name, entry.pattern) ? NULL : entry.name;
    return entry;
}

int record_add(const struct record *record, struct collector *c, struct error *err)
{
    const char *const *values = record->values, *id = values[COLUMN_ID];
    struct entry entry = entry_of(values, c->rule);

    if (is_any_of(values[COLUMN_STATE], HEADINGS("DETACHED", "DETACHING")) ||
        is_any_of(values[COLUMN_PRIMARY], HEADINGS("false")) ||
        (!entry.pattern && id && text_starts_with(id, "ocid1.computebaremetalhost.")))
        return 0;
    if (!entry.pattern && id)
        return error_set(err, "%.120s is not an instance or a cluster of instances", id);
    if (!entry.pattern)
        return error_set(err, "this entry has no id, host, name or address");
    if (is_any_of(values[COLUMN_STATE], HEADINGS("TERMINATED", "TERMINATING"))) {
        strings_add(&c->terminated, either(entry.name, entry.pattern));
        return 0;
    }
    return collector_add(c, &entry, err);
}
