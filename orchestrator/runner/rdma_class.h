/*
 * The traffic class and service level of the checks over RDMA. A site often makes only one class
 * lossless, and tells NCCL of it in /etc/nccl.conf. Where no option says otherwise, each end sends
 * as NCCL would on its node.
 */
#pragma once

#include "campaign/job/job.h"
#include "model/settings.h"

/* These two give UNKNOWN where nothing sets one. */
int rdma_class_tos(const struct job *job, const struct settings *settings, size_t lane, int side);
int rdma_class_sl(const struct job *job, const struct settings *settings, int side);

/* What a reader must be told of one end's class. The caller frees the list. */
struct strings rdma_class_notes(const struct job *job, const struct settings *settings, size_t lane,
                                int side);

/* Adds the values in use to `from` and `to` in the figures of a sample that was measured. */
void rdma_class_add_figures(const struct job *job, const struct settings *settings,
                            struct sample *sample);
