#include "cli/cleanup.h"

#include <stdlib.h>

#include "common/string_map.h"
#include "lifecycle/database.h"
#include "lifecycle/output.h"
#include "lifecycle/provisioning.h"
#include "report/listing.h"
#include "runner/teardown.h"

enum {
    /* From a campaign's start: an hour for its launch, and one for a cloud to show what it made. */
    MAY_APPEAR_S = 2 * 3600
};

struct leftover {
    int campaign;
    char *kind; /* a holding's, or "campaign" */
    char *node;
    char *name;
    enum leftover_status {
        LEFTOVER_REMOVED,
        LEFTOVER_PENDING,   /* in a dry run */
        LEFTOVER_SKIPPED,   /* there may be nothing, and there is no way to look */
        LEFTOVER_UNLISTED,  /* it was asked for, and may yet appear */
        LEFTOVER_FORGOTTEN, /* it failed under --force */
        LEFTOVER_RUNNING,
        LEFTOVER_FAILED,
    } status;
    char *detail;
};

struct leftovers {
    struct leftover *items;
    size_t count;
};

static const char *const status_names[] = {"removed",   "pending", "skipped", "unlisted",
                                           "forgotten", "running", "failed",  NULL};
static const struct field leftover_fields[] = {
    FIELD(struct leftover, campaign), FIELD(struct leftover, kind),
    FIELD(struct leftover, node),     ENUM_FIELD(struct leftover, status, status_names),
    FIELD(struct leftover, name),     FIELD(struct leftover, detail),
};
static const struct schema leftover_schema = SCHEMA(struct leftover, leftover_fields);

struct campaign_nodes {
    struct roster roster;
    struct string_map places; /* in the roster, by ID */
    struct string_map kept;   /* 1 for each node on which something is known to be left */
};

/* Without --keep, an agent takes its own setup down: a visit is only for one that was killed. */
static int read_nodes(const struct provisioning *p, struct campaign_nodes *out, struct error *err)
{
    struct strings reached = {0};
    int status = provision_nodes(p->db, p->ledger.campaign, &out->roster, err);

    if (status == 0 && p->ledger.kept)
        status = provision_reached(p->db, p->ledger.campaign, &reached, err);
    for (size_t i = 0; i < out->roster.node_count; i++)
        string_map_set(&out->places, out->roster.nodes[i].id, i);
    for (size_t i = 0; i < reached.count; i++)
        string_map_set(&out->kept, reached.items[i], 1);
    strings_free(&reached);
    return status;
}

/* A setup that stays asked for is one that nobody knows to exist. */
static void take_visit(struct teardown *visit, bool kept, struct holding *holding)
{
    holding_fail(holding, visit->error);
    holding->leased = visit->node->leased;
    holding->removed = visit->removed.count > 0;
    if (holding->removed) {
        free(holding->name);
        holding->name = strings_join(&visit->removed, ", ");
    }
    if (!visit->error)
        holding->state = HOLDING_GONE;
    else if (kept || visit->reached)
        holding->state = HOLDING_HELD;
    strings_free(&visit->removed);
    free(visit->error);
}

static int visit_nodes(struct provisioning *p, const struct campaign_nodes *nodes,
                       struct error *err)
{
    struct ledger *ledger = &p->ledger;
    struct teardown *visits = xcalloc(ledger->holding_count, sizeof *visits);
    size_t *owners = xcalloc(ledger->holding_count, sizeof *owners), count = 0;
    int status;

    for (size_t i = 0; i < ledger->holding_count; i++) {
        const struct holding *holding = &ledger->holdings[i];
        size_t place =
            holding->node ? string_map_get(&nodes->places, holding->node, SIZE_MAX) : SIZE_MAX;

        if (holding->kind == HOLDING_SETUP && holding_is_open(holding) && place != SIZE_MAX) {
            visits[count].node = &nodes->roster.nodes[place];
            owners[count++] = i;
        }
    }
    if ((status = provisioning_prepare_logins(&p->options->login, count, err)) == 0)
        teardown_run(&p->options->login, ledger->tag, p->options->settings.no_sudo, visits, count);
    for (size_t i = 0; status == 0 && i < count; i++)
        take_visit(&visits[i], string_map_get(&nodes->kept, visits[i].node->id, 0),
                   &ledger->holdings[owners[i]]);
    free(visits);
    free(owners);
    return status;
}

static int tear_down(struct provisioning *p, struct error *err)
{
    struct campaign_nodes nodes = {0};
    struct holding lease;
    int status = provision_lease(p->db, p->ledger.campaign, &lease, err);

    if (lease.state == HOLDING_HELD)
        provisioning_use_lease(p->options, lease.name);
    if (status == 0 && (status = read_nodes(p, &nodes, err)) == 0)
        status = visit_nodes(p, &nodes, err);
    schema_free(&holding_schema, &lease);
    roster_free(&nodes.roster);
    string_map_free(&nodes.places);
    string_map_free(&nodes.kept);
    return status;
}

static bool has_asked_provider(const struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->holding_count; i++)
        if (ledger->holdings[i].kind != HOLDING_SETUP)
            return true;
    return false;
}

static void fail_open_holdings(struct ledger *ledger, const char *cause)
{
    for (size_t i = 0; i < ledger->holding_count; i++)
        if (ledger->holdings[i].kind != HOLDING_SETUP && holding_is_open(&ledger->holdings[i]))
            holding_fail(&ledger->holdings[i], cause);
}

/* It always lists, so that a second cleanup finds what a cloud was slow to show to the first. */
static void give_back(struct provisioning *p)
{
    struct error err = {"the campaign names no provider"};

    if (!has_asked_provider(&p->ledger))
        return;
    if (!p->ledger.provider || provisioning_find_provider(p, &err) < 0) {
        fail_open_holdings(&p->ledger, err.text);
        return;
    }
    for (size_t i = 0; i < p->ledger.holding_count; i++)
        p->ledger.holdings[i].cut_off =
            p->ledger.age_s < MAY_APPEAR_S && !p->options->settings.force;
    if (provision_look(p->provider, &p->ledger, &err) < 0 &&
        !ledger_count(&p->ledger, HOLDING_VNIC, HOLDING_ASKED) &&
        !ledger_count(&p->ledger, HOLDING_LEASE, HOLDING_ASKED))
        command_fail(EXIT_INCOMPLETE, &err);
    if (!p->options->dry_run)
        provision_undo(p->provider, &p->ledger);
}

static enum leftover_status judge(const struct provisioning *p, const struct holding *holding,
                                  bool released)
{
    if (!holding->error && holding->kind != HOLDING_SETUP && holding->state == HOLDING_ASKED)
        return LEFTOVER_UNLISTED;
    if (!holding->error)
        return holding->removed ? LEFTOVER_REMOVED : LEFTOVER_PENDING;
    if (holding->kind == HOLDING_SETUP &&
        (holding->state == HOLDING_ASKED || (released && holding->leased)))
        return LEFTOVER_SKIPPED;
    return p->options->settings.force && !p->options->dry_run ? LEFTOVER_FORGOTTEN
                                                              : LEFTOVER_FAILED;
}

static void conclude(struct provisioning *p, struct leftovers *out)
{
    bool released = ledger_count(&p->ledger, HOLDING_LEASE, HOLDING_GONE) > 0;

    for (size_t i = 0; i < p->ledger.holding_count; i++) {
        struct holding *holding = &p->ledger.holdings[i];
        enum leftover_status status = judge(p, holding, released);

        if (!holding_is_open(holding) && !holding->removed)
            continue;
        if (status == LEFTOVER_UNLISTED)
            holding_fail(holding, "it was asked for, and may yet appear; repeat the cleanup later");
        *APPEND(out->items, out->count) =
            (struct leftover){p->ledger.campaign,
                              xstrdup(holding_kind_names[holding->kind]),
                              xstrdup(holding->node),
                              xstrdup(holding->name),
                              status,
                              xstrdup(holding->error)};
        if (status == LEFTOVER_SKIPPED || status == LEFTOVER_FORGOTTEN)
            holding->state = HOLDING_GONE;
    }
}

/* Undoes what is in `p->ledger`, and adds to `out` what became of each thing. */
static int cleanup_campaign(struct provisioning *p, struct leftovers *out, struct error *err)
{
    bool dry = p->options->dry_run;

    if (!dry && tear_down(p, err) < 0)
        return -1;
    give_back(p);
    conclude(p, out);
    return dry ? 0 : ledger_store(p->db, &p->ledger, true, err);
}

/* The campaign's own logins and provider options, under those that were given now. */
static int recall_options(struct invocation *call, struct db *db, int campaign, struct error *err)
{
    struct strings stored = {0};
    struct given all = {0}, some = {0};
    int status = provision_options(db, campaign, &stored, err) < 0
                     ? -1
                     : given_from_stored(&stored, &all, err);

    /* The campaign's --force loaded busy nodes. Ours gives up on a VNIC, and must be asked for. */
    for (size_t i = 0; i < all.count; i++)
        if (all.options[i].spec->commands & COMMAND_CLEANUP &&
            !(all.options[i].spec->classes & CLASS_NOT_INHERITED))
            *APPEND(some.options, some.count) = all.options[i];
    if (status == 0)
        status = invocation_settle(call, &some, err);
    free(some.options);
    given_free(&all);
    strings_free(&stored);
    return status;
}

static void add_campaign(struct leftovers *out, int campaign, enum leftover_status status,
                         const char *detail)
{
    *APPEND(out->items, out->count) = (struct leftover){
        campaign, xstrdup("campaign"), .status = status, .detail = xstrdup(detail)};
}

/* The ledger is read again under the claim, since its campaign may have been writing until then. */
static int clean(struct invocation *call, struct provisioning *p, int campaign,
                 struct leftovers *out, struct error *err)
{
    int claimed;

    if (ledger_read(p->db, campaign, &p->ledger, err) < 0)
        return -1;
    if (!p->ledger.tag)
        return 0;
    claimed = ledger_lock(p->db, campaign, LEDGER_LOCK_OWN, &p->claims, err);
    if (claimed == 0)
        add_campaign(out, campaign, LEFTOVER_RUNNING,
                     "it, a rerun of it or another cleanup is running; stop that, or wait");
    if (claimed <= 0)
        return claimed;
    schema_free(&ledger_schema, &p->ledger);
    if (ledger_read(p->db, campaign, &p->ledger, err) < 0 ||
        recall_options(call, p->db, campaign, err) < 0)
        return -1;
    return cleanup_campaign(p, out, err);
}

/* Returns the signal that stopped it, or 0. */
static int clean_all(struct invocation *call, struct db *db, const struct campaign_list *campaigns,
                     struct leftovers *out)
{
    int number = 0;

    for (size_t i = 0; !number && i < campaigns->count; i++) {
        struct provisioning p = {&call->options, db, UNKNOWN, -1};
        struct error err;

        if (clean(call, &p, campaigns->items[i].campaign, out, &err) < 0)
            add_campaign(out, campaigns->items[i].campaign, LEFTOVER_FAILED, err.text);
        number = provisioning_signal(&p);
        provisioning_free(&p);
    }
    return number;
}

/* Returns an exit status. */
static int choose_campaigns(const struct invocation *call, struct db **db,
                            struct campaign_list *out)
{
    struct error err;

    if (call->operand)
        return database_open_campaign(call, db, &APPEND(out->items, out->count)->campaign);
    if (database_open(&call->options, DB_EMPTY_IF_NONE, db, &err) < 0)
        return command_fail(EXIT_USAGE, &err);
    return provision_unsettled(*db, out, &err) < 0 ? command_fail(EXIT_INCOMPLETE, &err)
                                                   : EXIT_PASS;
}

/* A campaign that is running has left nothing yet, so it fails only a cleanup that names it. */
static int report(const struct leftovers *all, bool named, const struct report_style *style)
{
    struct listing listing = {"leftovers", &leftover_schema, all->items, all->count,
                              .empty = "Nothing is left to undo."};
    struct error err;

    if (report_listing(&listing, style, stdout, &err) < 0)
        return command_fail(EXIT_INCOMPLETE, &err);
    for (size_t i = 0; i < all->count; i++) {
        const struct leftover *left = &all->items[i];

        if (left->status == LEFTOVER_RUNNING && named)
            error_set(&err, "campaign %d was left alone: %s", left->campaign, left->detail);
        else if (left->status == LEFTOVER_FAILED)
            error_set(&err,
                      "not all was undone (%s); mend that and repeat the cleanup, or give "
                      "up on the rest with --force",
                      left->detail);
        else
            continue;
        return command_fail(EXIT_INCOMPLETE, &err);
    }
    return EXIT_PASS;
}

int command_cleanup(struct invocation *call)
{
    struct report_style style = call->options.style;
    struct campaign_list campaigns = {0};
    struct leftovers all = {0};
    struct db *db = NULL;
    int status = choose_campaigns(call, &db, &campaigns);

    if (status == EXIT_PASS) {
        int number = clean_all(call, db, &campaigns, &all);

        status = report(&all, call->operand != NULL, &style);
        status = number ? EXIT_SIGNAL + number : status;
    }
    for (size_t i = 0; i < all.count; i++)
        schema_free(&leftover_schema, &all.items[i]);
    free(all.items);
    free(campaigns.items);
    db_close(db);
    return status;
}
