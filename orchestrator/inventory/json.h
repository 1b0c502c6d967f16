/* Lists of names or of objects, bare or as the oci CLI and railcheck wrap them. */
#pragma once

#include "inventory/collector.h"

bool is_json(const char *text);
int read_json(struct collector *c, char *text, struct error *err);
