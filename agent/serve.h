#pragma once

#include "common/error.h"

/*
 * Greets, then serves the orchestrator on standard input and output. Returns 0 when the input
 * ends. A request may be under way when it returns, so the process must end: run it by supervise.
 */
int serve(struct error *err);
