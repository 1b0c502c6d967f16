/* JSON that was stored or reported, perhaps by an earlier release. */
#pragma once

#include "protocol/schema.h"

/* As schema_decode, but an object that was added since is added to `json`, with nothing known. */
int earlier_json_decode(const struct schema *schema, json_t *json, void *value, struct error *err);
