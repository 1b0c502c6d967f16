/* How a campaign ends. */
#include "campaign/output.h"
#include "campaign/shortage.h"
#include "campaign/shortfall.h"
#include "campaign/verdicts.h"

static size_t count_failures(const struct campaign *c)
{
    bool strict = c->settings->fail_on == SEVERITY_WARNING;

    return c->faults + c->verdict_faults + (strict ? c->warnings + c->verdict_warnings : 0);
}

void closing_conclude(struct campaign *c)
{
    enum campaign_status status = CAMPAIGN_PASS;

    verdicts_draw(c, !c->stopped);
    shortage_draw(c);
    laggards_draw(c);
    shortfall_draw(c);
    proof_note(c);
    status_update(c, true);
    if (c->stopped || c->incomplete)
        status = CAMPAIGN_INCOMPLETE;
    if ((!c->stopped || c->out_of_time) && count_failures(c))
        status = CAMPAIGN_FAIL;
    output_record(c, (struct record){RECORD_END, .end = status});
}
