/* Which provider a campaign has, if any, and which of its nodes are that provider's to resolve. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/gather.h"
#include "cli/provisioning.h"

int provisioning_find_provider(struct provisioning *p, struct error *err)
{
    const char *name = p->ledger.provider;
    char *folder = NULL, *path;
    int status;

    if (!strchr(name, '/') &&
        command_installed_path("libexec/railcheck/providers", &folder, err) < 0)
        return -1;
    path = folder ? xasprintf("%s/%s", folder, name) : xstrdup(name);
    status = provider_create(path, p->ledger.tag, &p->options->provision, &p->provider, err);
    if (status < 0 && folder && access(path, X_OK) < 0)
        error_set(err,
                  "there is no provider '%.80s' in %s; for a script of your own, write its "
                  "path, as in ./%.80s",
                  name, folder, name);
    free(folder);
    free(path);
    return status;
}

void provisioning_use_lease(struct options *options, const char *lease)
{
    if (options->login.via != VIA_SLURM)
        return;
    free(options->login.slurm_job);
    options->login.slurm_job = xstrdup(lease);
}

static int inherit_lease(struct provisioning *p, struct error *err)
{
    struct holding lease;
    int status = provision_lease(p->db, p->parent, &lease, err);

    if (status == 0 && lease.state == HOLDING_HELD)
        provisioning_use_lease(p->options, lease.name);
    else if (status == 0 && lease.state != HOLDING_FOUND)
        status = error_set(err,
                           "the nodes of campaign %d were launched for it and have been released; "
                           "use railcheck run --launch again, with --keep to allow a rerun",
                           p->parent);
    schema_free(&holding_schema, &lease);
    return status;
}

/* An instance that was stopped and started, as for a repair, may have another address. */
static int mark_as_in_parent(struct db *db, int parent, struct roster *roster, struct error *err)
{
    struct roster earlier = {0};
    json_t *provided = json_object();
    int status = provision_nodes(db, parent, &earlier, err);

    for (size_t i = 0; i < earlier.node_count; i++)
        json_object_set_new(provided, earlier.nodes[i].id, json_boolean(earlier.nodes[i].provided));
    for (size_t i = 0; i < roster->node_count; i++) {
        const json_t *before = json_object_get(provided, roster->nodes[i].id);

        if (before) /* A rerun may add partners. */
            roster->nodes[i].provided = json_is_true(before);
    }
    json_decref(provided);
    roster_free(&earlier);
    return status;
}

/* Gives the parent's provider, or NULL, which the caller frees. */
static int inherit(struct provisioning *p, struct roster *roster, char **provider,
                   struct error *err)
{
    struct ledger earlier;
    int status = ledger_read(p->db, p->parent, &earlier, err);

    *provider = xstrdup(earlier.provider);
    schema_free(&ledger_schema, &earlier);
    if (p->options->provision.launch > 0)
        return error_set(err, "a rerun tests its parent's nodes; --launch is for railcheck run");
    if (status < 0 || inherit_lease(p, err) < 0)
        return -1;
    return !*provider ? 0 : mark_as_in_parent(p->db, p->parent, roster, err);
}

/* A node whose address the inventory gives needs no resolving. Returns whether any has an OCID. */
static bool mark_ids(struct roster *roster, bool all)
{
    bool any_ocid = false;

    for (size_t i = 0; i < roster->node_count; i++) {
        struct roster_node *node = &roster->nodes[i];

        if (!node->host)
            node->host = xstrdup(node->id);
        node->provided = gather_needs_resolving(node, all);
        any_ocid |= text_starts_with(node->id, OCID_PREFIX);
    }
    return any_ocid;
}

static const char *default_provider(const struct options *options, bool any_ocid)
{
    if (options->provision.launch > 0 && options->login.via == VIA_SLURM)
        return "slurm";
    if (any_ocid ||
        (options->provision.subnet && text_starts_with(options->provision.subnet, OCID_PREFIX)))
        return "oci";
    return NULL;
}

static int check_request(const struct provision_request *request, const char *provider,
                         struct error *err)
{
    const char *needed_by = request->launch > 0      ? "--launch"
                            : request->subnet        ? "--secondary-vnic"
                            : request->options.count ? "--provider-option"
                                                     : NULL;

    if (request->subnet && !*request->subnet)
        return error_set(err, "--secondary-vnic needs the provider's name for a subnet");
    if (needed_by && !provider)
        return error_set(err, "%s needs a provider; name one with --provider", needed_by);
    return 0;
}

static int choose_name(struct provisioning *p, struct roster *roster, struct error *err)
{
    const char *named = p->options->provision.provider;
    char **name = &p->ledger.provider;
    bool any_ocid = mark_ids(roster, named != NULL);

    if (p->parent != UNKNOWN && inherit(p, roster, name, err) < 0)
        return -1;
    if (named || !*name) {
        free(*name);
        *name = xstrdup(named ? named : default_provider(p->options, any_ocid));
    }
    return check_request(&p->options->provision, *name, err);
}

int provisioning_choose(struct provisioning *p, struct roster *roster, struct error *err)
{
    const struct settings *settings = &p->options->settings;

    if (choose_name(p, roster, err) < 0)
        return -1;
    p->ledger.kept = p->options->provision.keep;
    if (p->ledger.provider || p->ledger.kept)
        p->ledger.tag = provider_new_tag();
    if (p->ledger.provider && provisioning_find_provider(p, err) < 0)
        return -1;
    if (p->provider && settings->deadline_ms > 0)
        provider_set_deadline(p->provider, settings->started_ms + settings->deadline_ms);
    return 0;
}
