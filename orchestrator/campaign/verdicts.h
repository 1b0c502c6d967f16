/* From the standing of the ends to findings and statuses. */
#pragma once

#include "campaign/state.h"

/*
 * verdicts.c: withdraws the last verdicts, and files those that the evidence now supports. Unless
 * the campaign has run its course (`final`), a failure that awaits its follow-up is `ambiguous`.
 */
void verdicts_draw(struct campaign *c, bool final);

/* A fault, unless spare rails make up for this end under --rails. */
enum severity verdicts_severity(const struct campaign *c, const struct end *end,
                                enum trouble trouble);
void verdicts_accuse_hca(const struct campaign *c, const struct end *end, enum hca_status status);

/* closing.c: draws the last verdicts, and records the end. */
void closing_conclude(struct campaign *c);

/* laggards.c: adds to the last verdicts what is slow, though it passed the gates. */
void laggards_draw(struct campaign *c);

/* proof.c: notes what the campaign as a whole has left unproved. */
void proof_note(struct campaign *c);

/* claims.c */
void claims_draw(struct campaign *c, bool final);

/* fabric.c: files a finding for each area, one for areas that differ only in their rail. */
void fabric_draw(struct campaign *c);

/* status.c: records the statuses that have changed. With `final`, also what was left untested. */
void status_update(struct campaign *c, bool final);
void status_update_node(struct campaign *c, size_t place);

/* explain.c: the words of a finding. */

/* "carries no traffic", "fails iperf3 on the primary IPv4 network". */
const char *explain_trouble(struct campaign *c, const struct end *end, enum trouble trouble);

/* One failure as seen from `end`: partner, round, test, figure and error. */
const char *explain_trial(struct campaign *c, const struct trial *trial, const struct end *end);

/* Adds the failures that convict the end, the passes of those partners, and the likely cause. */
void explain_conviction(struct campaign *c, const struct end *end, struct finding *finding);

/* Adds whom the end last passed with, or that it has not passed. */
void explain_pass(struct campaign *c, const struct end *end, struct finding *finding);

/* Adds the tails of the agents' logs after a failure that gave no figure. */
void explain_logs(struct campaign *c, const struct trial *trial, struct finding *finding);
