/* The one rule for a campaign's status. */
#pragma once

#include <stddef.h>

#include "model/words.h"

/* What a campaign's status depends on besides its findings. Each stage may set these; none clears.
 */
struct campaign_end {
    bool interrupted; /* a signal stopped the measuring, so its findings may not be final */
    bool incomplete;  /* something that was asked for was not measured, judged or undone */
};

/* `failures` counts the findings that are as severe as --fail-on, those from history included. */
static inline enum campaign_status campaign_status_of(struct campaign_end end, size_t failures)
{
    if (end.interrupted)
        return CAMPAIGN_INCOMPLETE;
    if (failures)
        return CAMPAIGN_FAIL;
    return end.incomplete ? CAMPAIGN_INCOMPLETE : CAMPAIGN_PASS;
}
