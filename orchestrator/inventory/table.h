/* CSV, TSV and the like, under a header that may have a title above it. */
#pragma once

#include "inventory/collector.h"

bool is_table(const char *text);
int read_table(struct collector *c, char *text, struct error *err);
