/* --expect as a part of a finding's demand, key by key. Private to terms.c. */
#pragma once

#include "model/open_finding.h"

/* Whether the finding may rest on its campaign's --baseline. */
bool terms_rest_on_baseline(const struct open_finding *finding);

/* Whether `now` asks less than the finding rests on, or overrides that part of its baseline. */
bool terms_expect_less(const struct open_finding *finding, const struct strings *now);

/* Adds "expect=..." entries: those of `now`, and then what it lacks. Adds none if it lacks none. */
void terms_restore_expect(const struct open_finding *finding, const struct strings *now,
                          struct strings *out);
