/* Nodes that are in use are left alone, and others' traffic is held against no card. */
#include <math.h>

#include "campaign/live.h"
#include "campaign/output.h"
#include "campaign/verdicts.h"

/* The job may have begun during the node's last pair, so what failed there proves nothing. */
static void drop_suspicions(struct node *node)
{
    for (size_t i = 0; i < node->end_count; i++)
        node->ends[i].out |=
            node->ends[i].trial_count && node->ends[i].standing == STANDING_SUSPECT;
}

static void leave_alone(struct campaign *c, size_t place, const struct usage *usage)
{
    struct node *node = &c->nodes[place];
    struct finding *finding =
        finding_make(c->arena, FINDING_BUSY, SEVERITY_WARNING, place, NULL,
                     "is in use, and was left alone%s", c->round ? " from then on" : "");

    node->shunned = true;
    node->reason = REASON_IN_USE;
    drop_suspicions(node);
    strings_add_all(&finding->evidence, &usage->signs);
    finding_advise(finding, "railcheck rerun once it is idle; --passive watches it without "
                            "traffic, and --force loads it anyway");
    finding_file(c, finding);
}

bool others_take_usage(struct campaign *c, size_t place, const struct usage *usage)
{
    struct node *node = &c->nodes[place];

    for (size_t i = 0; i < usage->blind.count && !c->settings->force; i++)
        output_note(c, "a job may have gone unseen on some nodes: %s", usage->blind.items[i]);
    node->in_use = usage->signs.count;
    node->was_in_use |= node->in_use;
    if (!node->in_use || c->settings->force || c->settings->passive)
        return false;
    leave_alone(c, place, usage);
    return true;
}

static bool same_figure(double a, double b)
{
    return a < b * SAME_FIGURE && b < a * SAME_FIGURE;
}

static bool way_back_is_held(const struct job_result *result, const struct sample *sample)
{
    for (size_t i = 0; i < result->sample_count; i++) {
        const struct sample *back = &result->samples[i];

        if (back->lane == sample->lane && back->test == sample->test && back->from != sample->from)
            return back->strain.held_back;
    }
    return false;
}

/*
 * A card that cannot keep up holds its senders back just as a crowded switch does, and on
 * InfiniBand no counter tells the two apart. But the card does so in one direction only, and to the
 * same rate whoever sends.
 */
static bool is_receiver_s_doing(struct end *const ends[2], const struct job_result *result,
                                const struct sample *sample)
{
    struct end *receiver = ends[!sample->from];
    struct held *held = &receiver->held[rated_place(sample->test)];

    if (way_back_is_held(result, sample))
        return false;
    if (!same_figure(held->gbps, sample->gbps))
        *held = (struct held){(float)sample->gbps, false, ends[sample->from]};
    held->own |= held->sender != ends[sample->from];
    for (size_t i = 0; held->own && i < receiver->trial_count; i++)
        receiver->trials[i]->congested &= !same_figure(receiver->trials[i]->gbps, sample->gbps);
    return held->own;
}

bool others_congest(struct campaign *c, const struct pair *pair, const struct job_result *result,
                    const struct sample *sample)
{
    bool rdma = rated_place(sample->test) != UNKNOWN;

    /* On an idle node, bytes in surplus are those that a bad link had to send again. */
    for (int side = 0; side < 2 && gates_need_gbps(sample->test); side++)
        if (c->nodes[pair->nodes[side]].in_use && (!rdma || sample->strain.surplus[side]))
            return true;
    return rdma && sample->strain.held_back &&
           !is_receiver_s_doing(pair->job_legs[sample->lane]->ends, result, sample);
}

static bool was_slowed(const struct node *node)
{
    for (size_t i = 0; i < node->end_count; i++)
        for (size_t t = 0; t < node->ends[i].trial_count; t++)
            if (node->ends[i].trials[t]->congested)
                return true;
    return false;
}

void others_conclude(struct campaign *c)
{
    struct strings *used = arena_list(c->arena), *slowed = arena_list(c->arena);

    for (size_t n = 0; n < c->node_count; n++) {
        if (c->nodes[n].was_in_use)
            strings_add(used, node_id(c, n));
        if (was_slowed(&c->nodes[n]))
            strings_add(slowed, node_id(c, n));
    }
    if (slowed->count)
        output_note(c, "figures of %s were low under congestion, which convicts no card",
                    arena_fold(c->arena, slowed));
    if (used->count && c->settings->force && !c->settings->passive)
        output_note(c, "--force: %s had other work, and got the load all the same",
                    arena_fold(c->arena, used));
    else if (used->count && c->settings->passive && !c->settings->force &&
             settings_want(c->settings, CHECK_TOOLS))
        output_note(c, "the tools were not run on %s, so as not to disturb the job there",
                    arena_fold(c->arena, used));
}
