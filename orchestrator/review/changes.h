/* What differs between two visits to one machine. */
#pragma once

#include "db/visit.h"
#include "model/change.h"

/* Adds the change, unless both texts are the same. Its texts are copied. */
void changes_add(struct changes *changes, const char *node, const char *hca, const char *what,
                 const char *before, const char *after);

/* Adds what differs in the hardware and its software; nothing unless both visits reached it. */
int changes_between(struct db *db, const struct visit *then, const struct visit *now,
                    struct changes *out, struct error *err);
