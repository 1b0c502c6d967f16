/* Files and hostlists -> a roster. */
#pragma once

#include "inventory/collector.h"

/*
 * Reads an inventory of any form, which it tells by the content. A node that is listed again in the
 * same way counts once. `source` names the text in errors. On failure `out` holds nothing.
 */
int inventory_parse(const char *source, const char *text, enum naming_rule rule, struct roster *out,
                    struct inventory_remarks *remarks, struct error *err);

/* The same for a file, or for standard input when `path` is "-". */
int inventory_read(const char *path, enum naming_rule rule, struct roster *out,
                   struct inventory_remarks *remarks, struct error *err);

/* The same for a hostlist of `[user@]host[:port]`, which may be empty. */
int inventory_from_hostlist(const char *source, const char *list, enum naming_rule rule,
                            struct roster *out, struct error *err);
