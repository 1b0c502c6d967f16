/* Assertions on a simulated campaign. */
#pragma once

#include <stdlib.h>

#include "tests/sim/sim.h"
#include "tests/unit/unit.h"

/* The fleet lasts until the test's teardown. */
static inline struct sim *fleet(void **state, struct fleet_spec spec)
{
    sim_destroy(*state);
    *state = sim_create(spec);
    return *state;
}

static inline int destroy_fleet(void **state)
{
    sim_destroy(*state);
    return 0;
}

#define SIM_TEST(test) cmocka_unit_test_teardown(test, destroy_fleet)

static inline void assert_owned_text(char *got, const char *wanted)
{
    assert_string_equal(got, wanted);
    free(got);
}

/* Runs the campaign. */
static inline void assert_findings(struct sim *sim, const char *wanted)
{
    sim_run(sim);
    assert_owned_text(sim_findings(sim), wanted);
}

/* "bad good good good" */
static inline void assert_nodes(const struct sim *sim, const char *wanted)
{
    struct buffer got = {0};

    for (size_t i = 0; i < sim->spec.nodes; i++)
        buffer_printf(&got, "%s%s", i ? " " : "", node_status_names[sim->nodes[i].status]);
    assert_owned_text(buffer_take(&got), wanted);
}

/* "n0+n1 pass; n2+n3 fail" */
static inline void assert_round(const struct sim *sim, int round, const char *wanted)
{
    struct buffer got = {0};

    for (const struct sim_pair *p = sim->pairs; p < sim->pairs + sim->pair_count; p++)
        if (p->round == round)
            buffer_printf(&got, "%sn%zu+n%zu %s", got.length ? "; " : "", p->nodes[0], p->nodes[1],
                          pair_status_names[p->status]);
    assert_owned_text(buffer_take(&got), wanted);
}

static inline void assert_joined(const struct strings *list, const char *wanted)
{
    assert_owned_text(strings_join(list, "; "), wanted);
}

/* Somewhere in the message, evidence or advice of a finding, or in a note. */
static inline void assert_told(const struct sim *sim, const char *part)
{
    struct buffer all = {0};

    for (size_t i = 0; i < sim->finding_count; i++) {
        buffer_printf(&all, "%s\n%s\n", sim->findings[i].message, sim->findings[i].advice);
        for (size_t j = 0; j < sim->findings[i].evidence.count; j++)
            buffer_printf(&all, "%s\n", sim->findings[i].evidence.items[j]);
    }
    for (size_t i = 0; i < sim->notes.count; i++)
        buffer_printf(&all, "%s\n", sim->notes.items[i]);
    assert_contains(buffer_text(&all), part);
    buffer_free(&all);
}

static inline struct hca_facts *card(struct sim *sim, size_t node, size_t place)
{
    return &sim->nodes[node].report.facts.hcas[place];
}

static inline void set_text(char **member, const char *text)
{
    free(*member);
    *member = xstrdup(text);
}
