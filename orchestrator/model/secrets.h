/* Provider options that hold secrets. They reach the provider, and neither the database nor a log.
 */
#pragma once

#include "common/schema.h"

/* How "KEY=VALUE" is stored: as it is, or with a mark in place of a secret. The caller frees it. */
char *secrets_stored_form(const char *option);

/* Fails if one of `options`, an object of texts, is still that mark. */
int secrets_check_given(json_t *options, struct error *err);

/* A copy of `text` without the secrets among `options`. The caller frees it. */
char *secrets_hide(json_t *options, const char *text);

/* Does that to each "error" of the "nodes" of a provider's reply, if it has any. */
void secrets_hide_in_reply(json_t *options, const json_t *reply);
