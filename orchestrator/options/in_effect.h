/* The settings that a campaign runs with, whether they were typed, inherited or defaults. */
#pragma once

#include "db/writer.h"
#include "options/table.h"

/*
 * Replaces the content of `out`, which starts zeroed. Equal settings give equal text, however they
 * were written. An option that is unset, or left to the hardware, is left out. `provider` is the
 * one that was chosen, or NULL.
 */
void in_effect_list(const struct options *options, const char *provider,
                    struct stored_settings *out);

/* One of them as JSON, which the caller frees, or NULL where it is left out. */
char *in_effect_json(const struct options *options, const struct option_spec *spec);

void in_effect_free(struct stored_settings *settings);
