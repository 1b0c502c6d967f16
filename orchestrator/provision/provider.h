/*
 * A provider's script, as one campaign calls it. For as long as it exists, the stop signals do
 * not end the process: the first stops the verbs that make things, and a later one the rest.
 */
#pragma once

#include "model/provision.h"
#include "provision/call.h"

enum verb {
    VERB_RESOLVE,
    VERB_ATTACH,
    VERB_LAUNCH,
    VERB_LIST,
    VERB_DETACH,
    VERB_RELEASE,
};

struct provider;

/* Checks the script and the options, and runs nothing. Of `request`, it keeps nothing. */
int provider_create(const char *path, const char *tag, const struct provision_request *request,
                    struct provider **out, struct error *err);

/* From that time on, by clock_now_ms, it makes nothing more. */
void provider_set_deadline(struct provider *provider, int64_t at_ms);

/* `index` is the request's. */
typedef void provider_answer_fn(void *user, size_t index, const struct answer *answer);

/*
 * Makes a call for each object of the array `requests`, which it takes over, side by side under the
 * limit. It returns when each has had its answer.
 */
void provider_ask(struct provider *provider, enum verb verb, json_t *requests,
                  provider_answer_fn *on_answer, void *user);

/* The first signal that has come, or 0. */
int provider_signal(struct provider *provider);

/* Accepts NULL. */
void provider_destroy(struct provider *provider);

/* A tag that no other campaign has, whatever its database. The caller frees it. */
char *provider_new_tag(void);
