#include "runner/traffic_class.h"

#include <sys/param.h>

#include "protocol/rdma.h"

static bool is_roce(const struct job_end *end)
{
    return end->port->link_layer == LINK_ETHERNET && !end->card->iwarp;
}

/* NCCL applies its traffic class only on RoCE, and its service level everywhere. */
int traffic_class_tos(const struct job *job, const struct settings *settings, size_t lane, int side)
{
    int site = job->facts[side]->nccl.tos;

    if (settings->tos != UNKNOWN)
        return settings->tos;
    return is_roce(&job->lanes[lane].ends[side]) && site <= RDMA_TOS_MAX ? site : UNKNOWN;
}

int traffic_class_sl(const struct job *job, const struct settings *settings, int side)
{
    int site = job->facts[side]->nccl.sl;

    if (settings->sl != UNKNOWN)
        return settings->sl;
    return site <= RDMA_SL_MAX ? site : UNKNOWN;
}

struct strings traffic_class_notes(const struct job *job, const struct settings *settings,
                                   size_t lane, int side)
{
    int tos = traffic_class_tos(job, settings, lane, side),
        sl = traffic_class_sl(job, settings, side);
    struct strings notes = {0};

    if (tos != settings->tos)
        strings_addf(
            &notes,
            "traffic class %d was taken from NCCL_IB_TC in /etc/nccl.conf; --tos overrides it",
            tos);
    if (sl != settings->sl)
        strings_addf(
            &notes,
            "service level %d was taken from NCCL_IB_SL in /etc/nccl.conf; --sl overrides it", sl);
    if (tos == UNKNOWN && is_roce(&job->lanes[lane].ends[side]))
        strings_add(&notes,
                    "RoCE was tested in traffic class 0: if jobs use another, give it with --tos");
    return notes;
}
