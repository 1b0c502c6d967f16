#include "runner/rdma_lane.h"

#include <string.h>
#include <sys/param.h>

#include "campaign/job/congestion.h"
#include "runner/rdma_class.h"

/* The first address of the port's interfaces in one family, with its prefix length, or NULL. */
static const char *find_address(const struct job *job, size_t lane, int side, bool ipv6)
{
    const struct node_facts *node = job->facts[side];
    const struct port_facts *port = job->lanes[lane].ends[side].port;

    for (size_t i = 0; i < node->netdev_count; i++) {
        const struct netdev_facts *netdev = &node->netdevs[i];

        for (size_t a = 0; a < netdev->addresses.count; a++)
            if (strings_contain(&port->netdevs, netdev->name) &&
                (strchr(netdev->addresses.items[a], ':') != NULL) == ipv6)
                return netdev->addresses.items[a];
    }
    return NULL;
}

/* Both ends get one, of the same family, or neither does. */
static char *cm_address(const struct job *job, size_t lane, int side)
{
    const struct job_end *ends = job->lanes[lane].ends;

    for (int ipv6 = 0; ipv6 < 2 && ends[0].card->iwarp && ends[1].card->iwarp; ipv6++) {
        const char *own = find_address(job, lane, side, ipv6);

        if (own && find_address(job, lane, !side, ipv6))
            return xstrndup(own, strcspn(own, "/"));
    }
    return NULL;
}

struct rdma_port rdma_lane_port(const struct job *job, const struct settings *settings, size_t lane,
                                int side, bool *on_gpu)
{
    const struct job_end *end = &job->lanes[lane].ends[side];
    bool by_index = settings->gid_index != UNKNOWN;
    struct rdma_port port = {.hca = end->card->name,
                             .port = end->port->port,
                             .gid_index = by_index ? settings->gid_index : end->gid_index,
                             .cm_address = cm_address(job, lane, side),
                             .tos = rdma_class_tos(job, settings, lane, side)};
    struct placement places[2];

    if (!by_index && end->port->link_layer == LINK_INFINIBAND)
        port.gid_index = UNKNOWN; /* The agent looks for a GID that routers know. */
    for (size_t i = 0; i < end->port->gid_count && !by_index; i++) {
        const struct gid_facts *gid = &end->port->gids[i];

        if (gid->index == end->gid_index &&
            (gid->type == GID_ROCE_V1 || gid->type == GID_ROCE_V2)) {
            port.gid = gid->gid;
            port.roce_v2 = gid->type == GID_ROCE_V2;
        }
    }
    routing_place(job, lane, job->reach ? MEMORY_HOST : settings->memory, places);
    port.numa = places[side].numa;
    port.gpu = places[side].gpu;
    port.gpu_turn = places[side].gpu_turn;
    *on_gpu = places[side].on_gpu;
    return port;
}

void rdma_outcome_move(struct rdma_outcome *to, struct rdma_outcome *from)
{
    schema_free(&rdma_outcome_schema, to);
    *to = *from;
    schema_init(&rdma_outcome_schema, from);
}

void rdma_lane_take_run(struct rdma_lane *lane, struct rdma_outcome *ran)
{
    rdma_outcome_move(&lane->ran, ran);
    lane->checked_bytes = lane->ran.bytes;
}

int64_t rdma_lane_pass_bytes(const struct rdma_lane *lane, int duration_ms)
{
    double bytes = MAX(lane->ran.gbps * 1e6 / 8 * duration_ms, RDMA_SIZE_MIN);

    return bytes < (double)lane->ran.bytes ? (int64_t)bytes : lane->ran.bytes;
}

/* A node may send any number. */
static void add_bytes(int64_t *sum, int64_t bytes)
{
    if (__builtin_add_overflow(*sum, MAX(bytes, 0), sum))
        *sum = INT64_MAX;
}

void rdma_lane_add_pass(struct rdma_lane *lane, const struct rdma_outcome *ran)
{
    add_bytes(&lane->ran.moved_bytes, ran->moved_bytes);
    add_bytes(&lane->checked_bytes, ran->bytes);
    lane->ran.stalled_ms = MAX(lane->ran.stalled_ms, ran->stalled_ms);
}

static int mtu_bytes(const struct rdma_lane *lane)
{
    return MIN(lane->opened[0].endpoint.mtu_bytes, lane->opened[1].endpoint.mtu_bytes);
}

struct tally rdma_lane_tally(const struct rdma_lane *lane, int side, bool sent,
                             const struct counters *after)
{
    return (struct tally){
        .moved_bytes = MAX(lane->ran.moved_bytes, 0),
        .counted_bytes = routing_counted_bytes(&lane->counters[side], after, sent, mtu_bytes(lane)),
    };
}

/* json_real gives NULL for what is not finite, and the key is then left out. */
static void set_real(json_t *figures, const char *key, double value)
{
    json_object_set_new(figures, key, json_real(value));
}

static json_t *describe_end(const struct rdma_outcome *opened)
{
    const char *way = registration_names[opened->registration];

    return json_pack("{s:o, s:s, s:o}", "gid", json_text(opened->endpoint.gid), "registration",
                     *way ? way : "host", "gpu", json_text(opened->gpu));
}

/* The two ends register side by side, and then connect side by side. */
static void measure_cold(const struct rdma_lane *lane, struct sample *sample)
{
    double register_ms = MAX(lane->opened[0].elapsed_ms, lane->opened[1].elapsed_ms);
    double connect_ms = MAX(lane->connect_ms[0], lane->connect_ms[1]);
    double read_ms = lane->ran.elapsed_ms;

    sample->gbps = lane->ran.gbps * read_ms / (register_ms + connect_ms + read_ms);
    set_real(sample->figures, "register_ms", register_ms);
    set_real(sample->figures, "connect_ms", connect_ms);
    set_real(sample->figures, "read_ms", read_ms);
}

/* Half a round trip, as in ib_write_lat, with which the limits of shapes were set. */
static void measure_latency(const struct rdma_lane *lane, struct sample *sample)
{
    sample->latency_us = lane->ran.median_us / 2;
    set_real(sample->figures, "p99_us", lane->ran.p99_us / 2);
    json_object_set_new(sample->figures, "round_trips", json_integer(lane->ran.round_trips));
}

void rdma_lane_measure(const struct rdma_lane *lane, bool proven, struct sample *sample)
{
    const struct rdma_endpoint *a = &lane->opened[0].endpoint, *b = &lane->opened[1].endpoint;

    sample->figures = json_pack(
        "{s:I, s:I, s:I, s:i, s:s, s:o, s:o}", "moved_bytes", (json_int_t)lane->ran.moved_bytes,
        "checked_bytes", (json_int_t)lane->checked_bytes, "buffer_bytes",
        (json_int_t)MIN(a->size_bytes, b->size_bytes), "mtu_bytes", mtu_bytes(lane), "connection",
        a->cm_port == UNKNOWN ? "verbs" : "rdma-cm", "from",
        describe_end(&lane->opened[sample->from]), "to",
        describe_end(&lane->opened[!sample->from]));
    if (lane->ran.moved_bytes > 0)
        set_real(sample->figures, "checked_share",
                 (double)lane->checked_bytes / (double)lane->ran.moved_bytes);
    sample->stalled_ms = MAX(lane->ran.stalled_ms, 0);
    if (sample->test == TEST_READ_COLD) {
        measure_cold(lane, sample);
    } else if (sample->test == TEST_LATENCY) {
        measure_latency(lane, sample);
    } else {
        sample->gbps = lane->ran.gbps;
        set_real(sample->figures, "window_ms", lane->ran.elapsed_ms);
        json_object_set_new(sample->figures, "counted", json_boolean(proven));
    }
}

void rdma_lane_add_counters(const struct rdma_lane *lane, const struct counters *const after[2],
                            struct sample *sample)
{
    const struct interval ends[2] = {{&lane->counters[0], after[0]},
                                     {&lane->counters[1], after[1]}};

    sample->strain = congestion_strain(ends, sample->from, lane->ran.moved_bytes, mtu_bytes(lane));
    for (int side = 0; side < 2; side++) /* NULL leaves the key out. */
        json_object_set_new(json_object_get(sample->figures, side == sample->from ? "from" : "to"),
                            "counters", congestion_rises(ends[side]));
}

void rdma_lane_free(struct rdma_lane *lane)
{
    for (int side = 0; side < 2; side++) {
        schema_free(&rdma_outcome_schema, &lane->opened[side]);
        schema_free(&counters_schema, &lane->counters[side]);
    }
    schema_free(&rdma_outcome_schema, &lane->ran);
}
