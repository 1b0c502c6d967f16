#include "campaign/findings/findings.h"

#include <stdlib.h>

#include "campaign/findings/caveats.h"
#include "campaign/findings/convictions.h"
#include "campaign/findings/fabric.h"
#include "campaign/findings/incidents.h"
#include "campaign/findings/noise.h"
#include "campaign/findings/passive.h"
#include "campaign/findings/slow_warnings.h"
#include "campaign/findings/statuses.h"
#include "campaign/findings/unresolved.h"

void findings_admit(struct findings *f, size_t node)
{
    f->nodes[node].ports = xcalloc(f->e->nodes[node].of->port_count, sizeof(struct port_marks));
}

void findings_prepare(struct findings *f, const struct plan *plan)
{
    f->plan = plan;
    statuses_record_ceilings(f, false);
    incidents_file_preflight(f);
    caveats_note_networks(f);
}

static void draw_verdicts(struct findings *f)
{
    const struct evidence *e = f->e;
    bool *told = xcalloc(e->result_count, sizeof *told);

    output_record(f->out, (struct record){RECORD_VERDICTS});
    for (size_t n = 0; n < e->node_count; n++) {
        f->nodes[n].accused = NODE_GOOD;
        for (size_t i = 0; i < e->nodes[n].of->port_count; i++)
            f->nodes[n].ports[i].accused = HCA_UNTESTED;
    }
    fabric_draw(f);
    for (size_t n = 0; n < e->node_count; n++)
        convictions_draw(f, n);
    unresolved_draw_faults(f, told);
    noise_draw_dead(f, told);
    unresolved_draw_flukes(f, told);
    noise_draw_slow(f, told);
    noise_draw_losses(f, told);
    free(told);
}

void findings_draw(struct findings *f)
{
    bool troubled = false;

    for (size_t i = 0; i < f->e->lane_count; i++)
        troubled |= f->e->lanes[i].troubled;
    if (troubled)
        draw_verdicts(f);
    statuses_update(f);
}

void findings_conclude(struct findings *f, enum progress progress)
{
    f->progress = progress;
    f->out->closing = true;
    if (f->settings->passive)
        passive_draw(f);
    draw_verdicts(f);
    unresolved_draw_shortages(f);
    slow_warnings_draw(f);
    statuses_record_ceilings(f, true);
    caveats_note(f);
    statuses_update(f);
    statuses_conclude(f);
    output_record(f->out, (struct record){RECORD_END,
                                          .end = {progress == PROGRESS_INTERRUPTED,
                                                  f->incomplete || progress != PROGRESS_FINISHED}});
}
