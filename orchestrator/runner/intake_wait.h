/* --wait-ready: the step of an intake that looks at the node again and again until it is ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct intake;

struct intake_wait {
    int64_t until_ms;
    int64_t settled_ms; /* until then, more ports may be about to come */
    size_t looks;
    size_t ready_ports;
};

bool intake_wait_ready(struct intake *intake);
