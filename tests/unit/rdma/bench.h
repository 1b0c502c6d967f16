/* One engine holds both ends of two rails: standin0 with standin2, and standin1 with standin3. */
#pragma once

#include "tests/unit/unit.h"

#include "agent/rdma/engine.h"
#include "tests/unit/rdma/standin.h"

enum {
    RAILS = 2,
    SIZE = 100001,
    PATIENT_MS = 30000
};

extern struct standin_hca *const near, *const far; /* the ends of the first rail */
extern struct buffer logged;
extern struct rdma_open settings;
extern struct rdma_port ports[RDMA_SIDES][RAILS];
extern struct rdma_outcomes opened[RDMA_SIDES], last;
extern struct rdma_step_rail orders[RAILS];
extern struct error refusal;

int set_up(void **state);
int tear_down(void **state);

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int send_open(enum message_kind kind, int side);

/* Also readies `orders`, to be changed before the step is sent. */
struct rdma_step step_for(int side, int64_t pattern);

/* The first rail must answer with this symptom, and the second with none. */
void expect(enum message_kind kind, struct rdma_step step, enum symptom first, const char *detail);
void expect_open(enum message_kind kind, int side, enum symptom first, const char *detail);

void expect_refusal(enum message_kind kind, struct rdma_step step, const char *why);
void connect_both(void);

/* Side 0 runs the test, and the sink's check must give this symptom. Returns the first rail's run.
 */
struct rdma_outcome transfer(enum rdma_test test, enum symptom symptom, const char *detail);
