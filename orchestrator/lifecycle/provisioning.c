#include "lifecycle/provisioning.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/number_text.h"
#include "common/string_map.h"
#include "lifecycle/gather.h"
#include "lifecycle/output.h"
#include "provision/resolve.h"
#include "transport/kube/kube.h"
#include "transport/slurm/slurm.h"
#include "transport/ssh/ssh.h"

enum {
    VNIC_APPEAR_MS = 120000 /* unless --provider-timeout is less */
};

int provisioning_find_provider(struct provisioning *p, struct error *err)
{
    const char *name = p->ledger.provider;
    char *folder = NULL, *path;
    int status;

    if (!strchr(name, '/') && file_installed_path("libexec/railcheck/providers", &folder, err) < 0)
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
    options->login.has_lease = true;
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
    struct string_map provided = {0};
    int status = provision_nodes(db, parent, &earlier, err);

    for (size_t i = 0; i < earlier.node_count; i++)
        string_map_set(&provided, earlier.nodes[i].id, earlier.nodes[i].provided);
    for (size_t i = 0; i < roster->node_count; i++) /* A rerun may add partners. */
        roster->nodes[i].provided =
            string_map_get(&provided, roster->nodes[i].id, roster->nodes[i].provided);
    string_map_free(&provided);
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

/* The members of a cluster that the parent could not resolve have been in no survey. */
static void start_afresh(struct roster *roster)
{
    roster->pair_count = 0;
    roster->next_survey = 0;
    for (size_t i = 0; i < roster->node_count; i++)
        roster->nodes[i].spare = roster->nodes[i].left_out;
}

int provisioning_resolve(struct provisioning *p, struct roster *roster, struct error *err)
{
    size_t count = 0;

    for (size_t i = 0; i < roster->node_count; i++)
        count += roster->nodes[i].provided;
    if (count == 0)
        return 0;
    fprintf(stderr, "resolving %s\n", counted(count, "ID").text);
    if (provision_resolve(p->provider, roster))
        start_afresh(roster);
    else if (p->parent != UNKNOWN)
        return 0;
    return p->options->provision.launch > 0 ? 0 : gather_again(p->options, roster, err);
}

/* A rerun may be using the VNICs and the nodes that its ancestors kept. */
static int claim_lineage(struct provisioning *p, struct error *err)
{
    struct campaign_list lineage = {0};
    int status = provision_lineage(p->db, p->ledger.campaign, &lineage, err);

    for (size_t i = 0; status >= 0 && i < lineage.count; i++)
        status = ledger_lock(p->db, lineage.items[i].campaign,
                             i ? LEDGER_LOCK_SHARED : LEDGER_LOCK_OWN, &p->claims, err);
    free(lineage.items);
    return status < 0 ? -1 : 0;
}

int provisioning_begin(struct provisioning *p, int campaign, struct error *err)
{
    p->ledger.campaign = campaign;
    if (!p->ledger.tag)
        return 0;
    return claim_lineage(p, err) < 0 ? -1 : ledger_store(p->db, &p->ledger, false, err);
}

int provisioning_launch(struct provisioning *p, struct roster *roster, struct error *err)
{
    int count = p->options->provision.launch;

    fprintf(stderr, "launching %s\n", counted((size_t)count, "node").text);
    if (provision_launch(p->provider, p->db, &p->ledger, count, roster, err) < 0)
        return error_prefix(err, "no nodes were launched");
    provisioning_use_lease(p->options, p->ledger.holdings[p->ledger.holding_count - 1].name);
    return gather_again(p->options, roster, err);
}

static int appear_ms(const struct provision_request *request)
{
    return request->timeout_ms > 0 && request->timeout_ms < VNIC_APPEAR_MS ? request->timeout_ms
                                                                           : VNIC_APPEAR_MS;
}

int provisioning_equip(struct provisioning *p, struct roster *roster, struct error *err)
{
    const struct provision_request *request = &p->options->provision;
    const struct settings *settings = &p->options->settings;

    if (!request->subnet && !request->keep)
        return 0;
    if (request->subnet) {
        fputs("attaching secondary VNICs\n", stderr);
        if (provision_attach(p->provider, p->db, &p->ledger, request->subnet, settings, roster,
                             err) < 0)
            return -1;
    }
    for (size_t i = 0; !provisioning_signal(p) && i < roster->node_count; i++) {
        struct roster_node *node = &roster->nodes[i];

        if (!roster_node_is_visited(node, settings))
            continue;
        node->setup = (struct node_setup){xstrdup(p->ledger.tag), request->keep, node->setup.vnic,
                                          appear_ms(request)};
        ledger_add(&p->ledger, HOLDING_SETUP, node->id);
    }
    return ledger_store(p->db, &p->ledger, false, err);
}

int provisioning_signal(struct provisioning *p)
{
    return p->provider ? provider_signal(p->provider) : 0;
}

static void undo(struct provisioning *p)
{
    struct ledger *ledger = &p->ledger;
    struct error ignored; /* The holdings that are in doubt have it. */
    size_t vnics;

    for (size_t i = 0; i < ledger->holding_count; i++)
        if (ledger->holdings[i].kind == HOLDING_SETUP) /* The agents see to those. */
            ledger->holdings[i].state = HOLDING_GONE;
    if (ledger_count(ledger, HOLDING_VNIC, HOLDING_ASKED) ||
        ledger_count(ledger, HOLDING_LEASE, HOLDING_ASKED))
        provision_look(p->provider, ledger, &ignored);
    if ((vnics = ledger_count(ledger, HOLDING_VNIC, HOLDING_HELD)))
        fprintf(stderr, "detaching %s\n", counted(vnics, "VNIC").text);
    if (ledger_count(ledger, HOLDING_LEASE, HOLDING_HELD))
        fputs("releasing the launched nodes\n", stderr);
    provision_undo(p->provider, ledger);
}

static void list_left(const struct ledger *ledger, struct strings *left)
{
    for (size_t i = 0; i < ledger->holding_count; i++) {
        const struct holding *holding = &ledger->holdings[i];

        if (holding->error)
            strings_addf(left, "%s%s: %s", holding->node ? "the VNIC of " : "the launched nodes",
                         holding->node ? holding->node : "", holding->error);
    }
}

void provisioning_end(struct provisioning *p, struct strings *left)
{
    struct ledger *ledger = &p->ledger;
    struct error err;

    if (!ledger->tag)
        return;
    if (!ledger->kept)
        undo(p);
    list_left(ledger, left);
    if (ledger_store(p->db, ledger, true, &err) < 0)
        command_fail(EXIT_INCOMPLETE, &err);
    if (ledger_is_settled(ledger))
        return;
    if (ledger->kept)
        fprintf(stderr, "kept, with the agents and their logs in /tmp/%s; to undo: ", ledger->tag);
    else
        fprintf(stderr, "something %s left; to undo: ", left->count ? "is" : "may be");
    fprintf(stderr, "railcheck cleanup %d\n", ledger->campaign);
}

void provisioning_free(struct provisioning *p)
{
    provider_destroy(p->provider);
    schema_free(&ledger_schema, &p->ledger);
    if (p->claims >= 0)
        close(p->claims);
    *p = (struct provisioning){p->options, p->db, p->parent, -1};
}

int provisioning_prepare_logins(struct transport_options *login, size_t nodes, struct error *err)
{
    static const struct access_method *const methods[] = {
        [VIA_AUTO] = &ssh_method,    [VIA_LIBSSH2] = &ssh_method,  [VIA_SSH] = &ssh_method,
        [VIA_SLURM] = &slurm_method, [VIA_KUBECTL] = &kube_method,
    };

    login->method = methods[login->via];
    if (!login->agent_path &&
        (file_installed_path("bin/railcheck-agent", &login->agent_path, err) < 0 ||
         file_installed_path("libexec/railcheck", &login->agent_folder, err) < 0))
        return -1;
    return transport_raise_file_limit(login, nodes, err);
}
