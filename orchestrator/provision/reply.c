#include "provision/reply.h"

#include <stdlib.h>

#include "inventory/names.h"

struct provided_node {
    char *error;
    char *address;
    int port;
    char *user;
    char *name;
    char *shape;
    char *group;
};

static const struct field node_fields[] = {
    FIELD(struct provided_node, error), FIELD(struct provided_node, address),
    FIELD(struct provided_node, port),  FIELD(struct provided_node, user),
    FIELD(struct provided_node, name),  FIELD(struct provided_node, shape),
    FIELD(struct provided_node, group),
};
static const struct schema node_schema = SCHEMA(struct provided_node, node_fields);

static bool is_plain(const char *text)
{
    struct error ignored;

    return text && *text != '-' && inventory_check_id(text, &ignored) == 0;
}

const char *reply_name(const json_t *value)
{
    return is_plain(json_string_value(value)) ? json_string_value(value) : NULL;
}

const char *reply_id(const json_t *entry)
{
    const char *id = json_string_value(json_object_get(entry, "id"));
    struct error ignored;

    return id && inventory_check_id(id, &ignored) == 0 ? id : NULL;
}

static int check_node(const struct provided_node *node, struct error *err)
{
    if (!node->address)
        return error_set(err, "it has neither \"address\" nor \"error\"");
    if (node->port == 0 || node->port > UINT16_MAX)
        return error_set(err, "%d is not a port from 1 to %d", node->port, UINT16_MAX);
    if (inventory_check_host(node->address, err) < 0 ||
        (node->user && inventory_check_user(node->user, err) < 0))
        return -1;
    return node->group ? inventory_check_group(node->group, err) : 0;
}

static void replace(char **text, const char *with)
{
    free(*text);
    *text = xstrdup(with);
}

/* A name or a shape is only shown, so a strange one does not cost the node. */
static void take_node(const struct provided_node *given, struct roster_node *node)
{
    replace(&node->host, given->address);
    if (given->port > 0)
        node->port = given->port;
    if (!node->user)
        node->user = xstrdup(given->user);
    if (!node->group)
        node->group = xstrdup(given->group);
    if (is_plain(given->name))
        replace(&node->name, given->name);
    if (is_plain(given->shape))
        replace(&node->shape, given->shape);
}

void reply_fill_node(const json_t *entry, struct roster_node *node)
{
    struct provided_node given;
    struct error err;

    if (schema_decode(&node_schema, entry, &given, &err) < 0 ||
        (!given.error && check_node(&given, &err) < 0))
        node->provision_error = xasprintf("the provider's reply is wrong: %s", err.text);
    else if (given.error)
        node->provision_error = xasprintf("%.1000s", given.error);
    else
        take_node(&given, node);
    replace(&node->image, json_string_value(json_object_get(entry, "image")));
    schema_free(&node_schema, &given);
}

int reply_read_vnic(const json_t *reply, struct vnic *out, struct error *err)
{
    if (schema_decode(&vnic_schema, reply, out, err) == 0 && vnic_check(out, err) == 0)
        return 0;
    schema_free(&vnic_schema, out);
    return -1;
}
