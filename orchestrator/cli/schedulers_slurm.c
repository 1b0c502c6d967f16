/* Nodes and switch groups from Slurm. */
#include <stdlib.h>

#include "cli/schedulers.h"
#include "common/alloc.h"
#include "inventory/inventory.h"
#include "inventory/select.h"
#include "transport/slurm/job.h"

int slurm_list_nodes(const struct transport_options *login, struct roster *out, struct error *err)
{
    struct slurm_job job;
    int status = slurm_job_read(login, &job, err);

    for (size_t i = 0; status == 0 && i < job.nodes.count; i++)
        *APPEND(out->nodes, out->node_count) = (struct roster_node){
            .id = xstrdup(job.nodes.items[i]), .host = xstrdup(job.nodes.items[i])};
    slurm_job_free(&job);
    return status;
}

static bool has_groups(const struct roster *roster)
{
    for (size_t i = 0; i < roster->node_count; i++)
        if (roster->nodes[i].group)
            return true;
    return false;
}

static void take_groups(struct roster *roster)
{
    struct buffer text = {0};
    struct error err;

    /* Without a topology plugin, scontrol prints nothing. */
    if (slurm_read_topology(&text, &err) < 0 ||
        (text.length && *text_trim(text.data) &&
         inventory_apply_topology("scontrol show topology", text.data, roster, &err) < 0))
        schedulers_note("switch groups", &err);
    buffer_free(&text);
}

int slurm_place_nodes(const struct transport_options *login, struct roster *roster,
                      struct strings *strays, struct error *err)
{
    struct slurm_job job;
    int status = slurm_job_read(login, &job, err);

    for (size_t i = 0; status == 0 && i < roster->node_count; i++) {
        struct roster_node *node = &roster->nodes[i];
        const char *name = node->host ? slurm_job_find(&job, node->host) : NULL;

        if (name && !node->name)
            node->name = xstrdup(name);
        if (!name && !node->provision_error)
            strings_add(strays, node->id);
    }
    if (status == 0 && !has_groups(roster))
        take_groups(roster);
    slurm_job_free(&job);
    return status;
}
