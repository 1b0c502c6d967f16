#include "cli/cleanup.h"

#include <stdlib.h>

#include "report/listing.h"

static const char *const status_names[] = {"removed", "pending", "skipped", "forgotten",
                                           "running", "failed",  NULL};
static const struct field leftover_fields[] = {
    FIELD(struct leftover, campaign), FIELD(struct leftover, kind),
    FIELD(struct leftover, node),     ENUM_FIELD(struct leftover, status, status_names),
    FIELD(struct leftover, name),     FIELD(struct leftover, detail),
};
static const struct schema leftover_schema = SCHEMA(struct leftover, leftover_fields);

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
        if (all.settings[i].spec->commands & COMMAND_CLEANUP &&
            !text_equal(all.settings[i].spec->name, "force"))
            *APPEND(some.settings, some.count) = all.settings[i];
    if (status == 0)
        status = command_apply_sources(call, &some, err);
    free(some.settings);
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
    claimed = provision_claim(p->db, campaign, CLAIM_OWN, &p->claims, err);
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
        return command_open_campaign(call, db, &APPEND(out->items, out->count)->campaign);
    if (command_open_db(&call->options, DB_EMPTY_IF_NONE, db, &err) < 0)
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
