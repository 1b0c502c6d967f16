/* Carries out the RDMA requests of protocol/rdma.h, with a thread for each rail. */
#pragma once

#include "agent/rdma/verbs.h"
#include "protocol/message.h"

struct engine;

/* `log` is called only on the thread that calls the engine, which must be one at a time. */
typedef void engine_log_fn(const char *format, ...) PRINTF_LIKE(1, 2);

struct engine *engine_create(verbs_load_fn *load, engine_log_fn *log);

/* Closes both sides. */
void engine_destroy(struct engine *engine);

/*
 * Answers any MESSAGE_RDMA_ request within its deadline, whatever the drivers do. Fails only for a
 * request that makes no sense, and has then changed nothing. `out` starts empty.
 */
int engine_answer(struct engine *engine, const struct message *request, struct rdma_outcomes *out,
                  struct error *err);
