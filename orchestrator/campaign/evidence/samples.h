/* From the samples of one job to its results, and to the records of its measurements. */
#pragma once

#include "campaign/evidence/batch.h"

/* Of a job that is `broken`, only wrong bytes count. */
void samples_take(struct evidence *e, struct batch *batch, const struct job_result *samples);

void samples_free_result(struct result *result);
