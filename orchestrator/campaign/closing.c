/* How a campaign ends. */
#include "campaign/output.h"
#include "campaign/shortage.h"
#include "campaign/shortfall.h"
#include "campaign/verdicts.h"

void closing_conclude(struct campaign *c)
{
    verdicts_draw(c, !c->stopped);
    shortage_draw(c);
    laggards_draw(c);
    shortfall_draw(c);
    proof_note(c);
    status_update(c, true);
    output_record(c, (struct record){RECORD_END, .end = {c->stopped && !c->out_of_time,
                                                         c->stopped || c->incomplete}});
}
