/* What a port's counters say of its own link, and of lost packets. */
#pragma once

#include "campaign/evidence/parts.h"

/* Adds incidents for the errors since the port's last reading. */
void counters_judge_errors(struct evidence *e, size_t node, size_t index,
                           const struct port_window *window);

/*
 * How often packets had to be sent again, or NAN where the port does not count that. These rise at
 * both ends of a connection, whichever loses the packets. It adds the rises to `words`.
 */
double counters_count_losses(const struct port_window *window, struct strings *words);

/* Whether that is more than a sound link has, at that rate and in that time. */
bool counters_are_many_losses(double losses, double gbps, double elapsed_ms);

/* Takes what --passive has seen of the port. */
void counters_take_watch(struct evidence *e, size_t node, size_t index,
                         const struct port_window *window);
