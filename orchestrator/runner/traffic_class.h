/*
 * The traffic class and service level of the checks over RDMA. A site often makes only one class
 * lossless, and tells NCCL of it in /etc/nccl.conf. Where no option says otherwise, each end sends
 * as NCCL would on its node.
 */
#pragma once

#include "campaign/job/job.h"
#include "model/settings.h"

/* These two give UNKNOWN where nothing sets one. */
int traffic_class_tos(const struct job *job, const struct settings *settings, size_t lane,
                      int side);
int traffic_class_sl(const struct job *job, const struct settings *settings, int side);

/* What a reader must be told of one end's class. The caller frees the list. */
struct strings traffic_class_notes(const struct job *job, const struct settings *settings,
                                   size_t lane, int side);
