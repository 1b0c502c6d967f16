#include "tests/twin/standin/share.h"

#include <infiniband/verbs.h>
#include <math.h>
#include <stdlib.h>

#include "tests/twin/standin/model.h"

enum {
    CROSSINGS_MAX = 2 * (PORT_LIMITS_MAX + 1)
};

/* One direction of one limit. */
struct passage {
    int64_t limit;
    bool outwards;
    double spare_gbps;
    int growing; /* flows through it whose rate is not settled */
};

struct way {
    struct passage *passages[CROSSINGS_MAX];
    size_t count;
    bool settled;
};

struct network {
    struct passage passages[CREW_MAX * CROSSINGS_MAX];
    size_t passage_count;
    struct way ways[CREW_MAX];
};

static void cross(struct network *network, struct way *way, int64_t limit, bool outwards)
{
    struct passage *passage = network->passages, *end = passage + network->passage_count;

    if (limit == NONE)
        return;
    while (passage < end && (passage->limit != limit || passage->outwards != outwards))
        passage++;
    if (passage == end) {
        *passage = (struct passage){limit, outwards, model_get()->fleet.limit_gbps[limit], 0};
        network->passage_count++;
    }
    passage->growing++;
    way->passages[way->count++] = passage;
}

static void cross_end(struct network *network, struct way *way, int index, bool cached,
                      bool outwards)
{
    const struct port *port = model_port(index);

    for (size_t i = 0; i < PORT_LIMITS_MAX; i++)
        cross(network, way, port->limits[i], outwards);
    if (!cached) /* Reads and writes share a memory's channels, so a loopback crosses it twice. */
        cross(network, way, port->memory_limit, true);
}

static bool carries(int index)
{
    return model_port(index)->state == IBV_PORT_ACTIVE && model_port(index)->cut == CUT_NONE;
}

static void settle(struct way *way, const struct passage *full, double gbps)
{
    way->settled = !full;
    for (size_t i = 0; full && i < way->count; i++)
        way->settled = way->settled || way->passages[i] == full;
    for (size_t i = 0; way->settled && i < way->count; i++) {
        way->passages[i]->spare_gbps -= gbps;
        way->passages[i]->growing--;
    }
}

/* The passage with the least for each flow fills first, and settles the flows through it. */
static double fill_one(struct network *network, size_t way_count)
{
    const struct passage *full = NULL;
    double gbps = INFINITY;

    for (size_t i = 0; i < network->passage_count; i++) {
        const struct passage *passage = &network->passages[i];

        if (passage->growing > 0 && passage->spare_gbps / passage->growing < gbps) {
            full = passage;
            gbps = passage->spare_gbps / passage->growing;
        }
    }
    for (size_t i = 0; i < way_count; i++)
        if (!network->ways[i].settled)
            settle(&network->ways[i], full, gbps);
    return gbps;
}

double share_gbps(const struct flow *flows, size_t count)
{
    struct network *network = malloc(sizeof *network);
    double gbps;

    network->passage_count = 0;
    for (size_t i = 0; i == 0 || i < count; i++) {
        struct way *way = &network->ways[i];

        *way = (struct way){0};
        if (i > 0 && !(carries(flows[i].source) && carries(flows[i].sink)))
            continue;
        cross_end(network, way, flows[i].source, flows[i].source_cached, true);
        cross_end(network, way, flows[i].sink, flows[i].sink_cached, false);
    }
    do
        gbps = fill_one(network, count);
    while (!network->ways[0].settled);
    free(network);
    return gbps;
}
