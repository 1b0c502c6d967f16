/* What Slurm says of the allocation that a campaign runs in. */
#pragma once

#include <jansson.h>

#include "transport/options.h"

struct port_range {
    int first, last; /* both 0 for any port */
};

struct slurm_job {
    char *id;
    struct strings nodes;    /* by NodeName, in Slurm's order */
    json_t *names;           /* NodeName, NodeHostName or NodeAddr -> NodeName; null if shared */
    struct port_range ports; /* SrunPortRange: where nodes may connect to this host */
    int64_t launch_ms;       /* the longest that Slurm takes to give up on a node in a launch */
};

/* Asks about options->slurm_job, else $SLURM_JOB_ID, which must be running. Free it either way. */
int slurm_job_read(const struct transport_options *options, struct slurm_job *out,
                   struct error *err);

/* The NodeName of the one node of the job that has this name or address, or NULL. */
const char *slurm_job_find(const struct slurm_job *job, const char *host);

void slurm_job_free(struct slurm_job *job);

/* Appends what `scontrol show topology` prints. The caller frees `out` either way. */
int slurm_read_topology(struct buffer *out, struct error *err);
