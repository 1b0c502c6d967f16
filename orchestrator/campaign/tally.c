#include "campaign/tally.h"

enum {
    ERRATIC_FAILURES_MORE = 4 /* where it is not always the same test that fails */
};

void tally_add(struct tally *tally, const struct trial *trial, const struct end *end)
{
    size_t known = 0;

    for (int test = 0; test < TEST_COUNT; test++)
        tally->failures[test] += trial->failures[test];
    tally->attempts += trial->attempts;
    tally->troubles[trial->trouble]++;
    while (known < tally->partner_count && tally->partners[known] != trial_partner(trial, end))
        known++;
    if (known == tally->partner_count && known < COUNT_OF(tally->partners))
        tally->partners[tally->partner_count++] = trial_partner(trial, end);
}

static int tally_most_of_one_test(const struct tally *tally)
{
    int most = 0;

    for (int test = 0; test < TEST_COUNT; test++)
        most = tally->failures[test] > most ? tally->failures[test] : most;
    return most;
}

int evidence_failures_with(const struct campaign *c, const struct end *end, const struct end *other)
{
    struct tally tally = {0};

    for (const struct trial *trial = end_last_trial_with(end, other); trial; trial = trial->earlier)
        if (evidence_is_open(c, trial, end))
            tally_add(&tally, trial, end);
    return tally_most_of_one_test(&tally);
}

bool tally_is_steady(int needed, const struct tally *tally)
{
    return tally_most_of_one_test(tally) >= needed ||
           tally->attempts >= needed + ERRATIC_FAILURES_MORE;
}

/* A rail that is slow may now and then stall, but one that is dead is never merely slow. */
enum trouble tally_trouble(const struct tally *tally)
{
    if (tally->troubles[TROUBLE_CORRUPT])
        return TROUBLE_CORRUPT;
    return tally->troubles[TROUBLE_SLOW] || !tally->troubles[TROUBLE_DEAD] ? TROUBLE_SLOW
                                                                           : TROUBLE_DEAD;
}

struct tally tally_accusations(const struct campaign *c, const struct end *end)
{
    struct tally tally = {0};

    for (size_t i = 0; i < end->trial_count; i++)
        if (evidence_accuses(c, end->trials[i], end))
            tally_add(&tally, end->trials[i], end);
    return tally;
}

bool evidence_is_steady(const struct campaign *c, const struct end *end)
{
    struct tally tally = tally_accusations(c, end);

    return tally_is_steady(c->failures_needed, &tally);
}
