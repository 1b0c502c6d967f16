/* The database that a command's options name, and the campaign that its operand names. */
#pragma once

#include "options/values.h"

int database_open(const struct options *options, enum db_mode mode, struct db **out,
                  struct error *err);

/* Without an operand, the latest. Returns an exit status, having said what went wrong. */
int database_open_campaign(const struct invocation *call, struct db **db, int *campaign);
