/*
 * Counts the rails of one request whose figures are not steady, so that all stay loaded until none
 * is left. Any thread may use it. Each holder has a reference, since its thread may be given up.
 */
#pragma once

#include <stdbool.h>

struct unsteady;

/* One holder's part. Zeroed, it is no part of any count, and its transfer never ends early. */
struct unsteady_part {
    struct unsteady *all;
    bool counted;
};

/* The first part is the caller's, who leaves once all rails have joined. */
struct unsteady_part unsteady_create(void);
struct unsteady_part unsteady_join(struct unsteady_part other);

/* Returns whether all have been steady at one time, now or earlier. */
bool unsteady_tell(struct unsteady_part *part, bool steady);

/* Nobody waits for it any more. Safe to repeat. */
void unsteady_leave(struct unsteady_part *part);
