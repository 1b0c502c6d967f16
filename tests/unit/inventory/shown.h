/* Rosters as one line of text, for tables of cases. */
#pragma once

#include "inventory/inventory.h"
#include "tests/unit/protocol/scratch.h"

/* Nodes as "ID[>HOST][ u=USER][ p=PORT][ g=GROUP][ n=NAME][ s=SHAPE][ partner]". Frees `roster`. */
char *shown(struct roster *roster);

/* The nodes of the file `hosts`, or the error. */
char *read_hosts(void);

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

struct example {
    const char *text;
    const char *wanted;
};

void assert_read(const struct example *examples, size_t count);

/* `wanted` is a part of the error. */
void assert_refused(const struct example *examples, size_t count);

/* By which all of these read. */
extern enum naming_rule shown_rule;

#define HOSTLISTS(...)                                                                             \
    (&(struct strings){(char *[]){__VA_ARGS__}, COUNT_OF(((char *[]){__VA_ARGS__}))})
