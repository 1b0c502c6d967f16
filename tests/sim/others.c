/* Other people's jobs on the made-up fleet, and what its ports count. */
#include "tests/sim/sim.h"

#define SIGN "train (pid 7) has 8 queue pairs"

void sim_occupy(struct sim *sim, size_t node)
{
    sim->nodes[node].busy_from_job = 1;
    strings_add(&sim->nodes[node].report.usage.signs, SIGN);
}

bool sim_look(const struct sim *sim, const struct job *job, struct job_result *result)
{
    bool busy = false;

    for (int side = 0; side < 2 && job->look; side++) {
        const struct sim_node *node = &sim->nodes[job->nodes[side]];

        if (node->busy_from_job && node->jobs >= node->busy_from_job) {
            strings_add(&result->usage[side].signs, SIGN);
            busy = true;
        }
    }
    return busy && !sim->settings.force;
}

struct sim_hca *sim_hca_of(const struct sim *sim, const struct job *job, size_t lane, int side)
{
    struct sim_node *node = &sim->nodes[job->nodes[side]];
    const struct hca_facts *card = job->lanes[lane].ends[side].card;

    return card ? &node->hcas[node->rail_of[card - node->report.facts.hcas]] : NULL;
}

void sim_add_counter(struct port_window *window, const char *name, int64_t before, int64_t after)
{
    *APPEND(window->before.items, window->before.count) = (struct counter){xstrdup(name), before};
    *APPEND(window->after.items, window->after.count) = (struct counter){xstrdup(name), after};
}

static int drops_by(const struct sim_hca *hca, int64_t at_ms)
{
    return hca->cut_drops_link && at_ms >= hca->cut_at_ms;
}

void sim_add_reading(struct sim *sim, const struct job *job, size_t lane, int side, int64_t ms,
                     struct job_result *result)
{
    const struct sim_hca *hca = sim_hca_of(sim, job, lane, side);
    int64_t words = (int64_t)(hca->job_gbps * (double)ms * 1e6 / 32);
    int64_t lost =
        hca->lost_packets +
        (job->check == CHECK_LINKS ? 0 : sim_hca_of(sim, job, lane, !side)->lost_packets);
    struct counter_reading *reading;

    if (!hca->link_downs && !hca->cut_drops_link && !sim->spec.counts_losses &&
        job->check != CHECK_LINKS)
        return;
    reading = APPEND(result->readings, result->reading_count);
    *reading = (struct counter_reading){lane, side, {.elapsed_ms = (double)ms}};
    sim_add_counter(&reading->window, "link_downed", drops_by(hca, sim->now_ms),
                    drops_by(hca, sim->now_ms + ms) + hca->link_downs);
    sim_add_counter(&reading->window, "port_rcv_data", 0, words);
    sim_add_counter(&reading->window, "port_xmit_data", 0, words);
    sim_add_counter(&reading->window, "port_xmit_wait", 0, hca->xmit_waits);
    if (sim->spec.counts_losses)
        sim_add_counter(&reading->window, "packet_seq_err", 100, 100 + lost);
}
