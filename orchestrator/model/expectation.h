/* The value of --expect: a list such as "rails=8,rate=400". */
#pragma once

#include "common/quantity.h"
#include "model/settings.h"

struct expectation_key {
    const char *name;
    size_t offset; /* in struct expectation */
    enum expectation_kind {
        EXPECT_AT_LEAST,
        EXPECT_VERSION,
        EXPECT_TOOLS,
    } kind;
    enum quantity quantity; /* these three are for EXPECT_AT_LEAST */
    double most;
    const char *takes; /* in words */
};

/* Ends with a row that has no name. */
extern const struct expectation_key expectation_keys[];

/* Adds what the list asks for. A later value of a key replaces the earlier one. */
int expectation_parse(const char *list, struct expectation *out, struct error *err);
void expectation_clear(struct expectation *expect);

/* The last value that the list gives the key, or NULL. The caller frees it. */
char *expectation_value(const char *list, const char *key);

/* Whether one value of the key demands all that another does. Both have been parsed before. */
bool expectation_includes(const struct expectation_key *key, const char *value, const char *other);
