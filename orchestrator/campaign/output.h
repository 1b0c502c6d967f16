/* Builds the actions of a step. All that is made here lasts until the next step. */
#pragma once

#include "campaign/state.h"

void output_clear(struct campaign *c);
void output_record(struct campaign *c, struct record record);

/* Something that was not tested or proved. The same words are recorded once. */
void output_note(struct campaign *c, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds the last lines of an agent's log to the evidence. */
void finding_add_log(struct finding *finding, const struct strings *log);

/* Records a finding that stands for good, and holds it against its node. An idle spare is shunned
 * instead. Both of these add the PCI address and serial numbers of what it names. */
void finding_file(struct campaign *c, struct finding *finding);

/* Records one that the next round may overturn. */
void finding_file_verdict(struct campaign *c, struct finding *finding);

/* In place of either, for one that concerns only partners: they are not judged, but it is told. */
void finding_note_of_partners(struct campaign *c, const struct finding *finding);
