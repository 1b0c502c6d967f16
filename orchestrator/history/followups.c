/* What became of one campaign's findings in another, for `diff`. Nothing is stored. */
#include "db/retest.h"
#include "history/meeting.h"

static void reopen(struct open_findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        for (size_t p = 0; p < findings->items[i].part_count; p++)
            findings->items[i].parts[p].state = PART_OPEN;
}

/* Findings are tracked in the order of their serials. */
static const struct open_finding *find(const struct open_findings *findings, int64_t serial)
{
    size_t low = 0, high = findings->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (findings->items[middle].serial == serial)
            return &findings->items[middle];
        if (findings->items[middle].serial < serial)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static int add_new(struct db *db, const struct retest *retest, struct followups *to,
                   struct error *err)
{
    struct followups own;
    int status = followups_of_findings(db, retest->campaign, &own, err);

    for (size_t i = 0; status == 0 && i < own.count; i++) {
        const struct open_finding *later = find(&retest->later, own.items[i].serial);

        if (later && retest->known[later - retest->later.items])
            continue;
        own.items[i].outcome = FOLLOWUP_NEW;
        *APPEND(to->items, to->count) = own.items[i];
        own.items[i] = (struct followup){0};
    }
    schema_free(&followups_schema, &own);
    return status;
}

int followups_judge(struct db *db, const struct side *now, struct followups *followups,
                    struct error *err)
{
    struct retest retest = {now->campaign};
    int status = followups->count ? open_findings_add_made_by(db, followups->items->origin,
                                                              now->campaign, &retest.earlier, err)
                                  : 0;

    reopen(&retest.earlier);
    if (status == 0)
        status = retest_judge(db, &retest, err);
    for (size_t i = 0; status == 0 && i < followups->count; i++) {
        const struct open_finding *finding = find(&retest.earlier, followups->items[i].serial);

        followups->items[i].outcome =
            finding && finding->part_count ? retest_outcome(finding) : FOLLOWUP_NOT_RETESTED;
    }
    if (status == 0)
        status = add_new(db, &retest, followups, err);
    retest_free(&retest);
    return status;
}
