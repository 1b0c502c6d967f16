/* The job of the `links` check under --passive: it reads the counters at end 0 of its lanes. */
#pragma once

#include "runner/job_run.h"

extern const struct check_ops links_ops;
