/* What a finding names, and what those parts must do for it to close. */
#pragma once

#include "campaign/state.h"

/* Adds the end as a part, and asks of it the pass that its check is for. */
void demands_add_end(const struct campaign *c, struct finding *finding, const struct end *end);

/* Asks of the finding's parts all that was not met in this failure. */
void demands_add_trial(const struct campaign *c, struct finding *finding,
                       const struct trial *trial);

/* Both, for an end and every failure that it stands accused of. */
void demands_add_accused(const struct campaign *c, struct finding *finding, const struct end *end);

/* Gives a finding that has no parts yet those that its node and HCA name. */
void demands_complete(const struct campaign *c, struct finding *finding);
