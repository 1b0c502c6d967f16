#include "tests/fleet/rails.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/steady.h"
#include "tests/fleet/machine.h"

#define PASS_SHARE 0.875 /* of the steady rate, which one pass through a buffer gets */
#define BYTES_PER_MS(gbps) ((gbps)*1e6 / 8)
#define SILENCE_ADVICE "the peer did not answer; check the link, the route and the MTU"

enum {
    OPEN_MS = 90,
    CONNECT_MS = 10,
    UNANSWERED_ARP_MS = 1000,
    LATENCY_TRIPS = 10000,
    WARM_UP_TRIPS = 100,
    TRIP_BYTES = 8,
    RDMA_MTU_BYTES = 4096,
    WARM_UP_MS = 100, /* an agent's, before the timed window */
};

/* One end of a connection. */
struct end {
    char hca[16];
    int card, peer; /* `peer` is UNKNOWN until it is connected */
    int number, peer_number;
    int64_t size_bytes;
    struct content {
        int64_t pattern;
        bool damaged;
    } halves[RDMA_SIDES]; /* of the buffer */
    enum symptom failure;
    char *why;
    bool running;
    struct transfer transfer;
    double trip_us;
    double opened_counts[COUNT_KINDS];
};

struct side {
    struct end *ends;
    size_t count;
    bool reach;
};

struct rails {
    const struct cluster *cluster;
    struct traffic *traffic;
    enum counter_set counters;
    struct side (*sides)[RDMA_SIDES];
};

struct rails *rails_create(const struct cluster *cluster, struct traffic *traffic,
                           enum counter_set counters)
{
    struct rails *rails = xcalloc(1, sizeof *rails);

    *rails = (struct rails){cluster, traffic, counters,
                            xcalloc((size_t)cluster->scenario.nodes, sizeof *rails->sides)};
    return rails;
}

static void drop_side(struct rails *rails, struct side *side, double now_ms)
{
    for (size_t i = 0; i < side->count; i++) {
        if (side->ends[i].running)
            traffic_end(rails->traffic, &side->ends[i].transfer, 0, now_ms);
        free(side->ends[i].why);
    }
    free(side->ends);
    *side = (struct side){0};
}

void rails_drop(struct rails *rails, int node, double now_ms)
{
    for (int side = 0; side < RDMA_SIDES; side++)
        drop_side(rails, &rails->sides[node][side], now_ms);
}

void rails_destroy(struct rails *rails)
{
    free(rails->sides);
    free(rails);
}

static void fail(struct end *end, enum symptom symptom, char *why)
{
    end->failure = symptom;
    end->why = why;
}

static bool is_working(const struct end *end, const struct rdma_step *step, size_t i)
{
    return step->rails[i].active && end->failure == SYMPTOM_NONE;
}

/* The other end, if it is still open and has been connected to this one. */
static struct end *far_end(struct rails *rails, const struct end *end)
{
    for (int i = 0; i < RDMA_SIDES; i++) {
        const struct side *side = &rails->sides[end->peer / RAILS][i];

        for (struct end *far = side->ends; far < END_OF(side->ends, side->count); far++)
            if (far->card == end->peer && far->number == end->peer_number && far->peer == end->card)
                return far;
    }
    return NULL;
}

static void open_end(struct rails *rails, int node, const struct rdma_open *open,
                     const struct rdma_port *port, struct end *end)
{
    int rail;

    *end = (struct end){.card = UNKNOWN, .peer = UNKNOWN, .size_bytes = open->size_bytes};
    strncat(end->hca, port->hca, sizeof end->hca - 1);
    if (!machine_find_hca(port->hca, &rail) || port->port != 1) {
        fail(end, SYMPTOM_SETUP, xstrdup("there is no such port"));
    } else if (rail == UNCABLED) {
        fail(end, SYMPTOM_SETUP, xstrdup("the port is DOWN"));
    } else if (rail == FRONT_END || open->on_gpu) {
        fail(end, SYMPTOM_SETUP, xstrdup("the scripted fleet has only its rails and host memory"));
    } else {
        end->card = node * RAILS + rail;
        end->number = (int)traffic_open(rails->traffic, end->card);
    }
}

static double begin_open(struct rails *rails, int node, const struct rdma_open *open, double now_ms)
{
    struct side *side = &rails->sides[node][open->side];

    drop_side(rails, side, now_ms);
    *side =
        (struct side){xcalloc(open->port_count, sizeof *side->ends), open->port_count, open->reach};
    for (size_t i = 0; i < side->count; i++)
        open_end(rails, node, open, &open->ports[i], &side->ends[i]);
    return OPEN_MS;
}

static double begin_connect(struct rails *rails, struct end *end, const struct rdma_endpoint *peer)
{
    int node, rail;

    if (!machine_find_address(rails->cluster, peer->gid, &node, &rail) ||
        rail != end->card % RAILS) {
        fail(end, SYMPTOM_CONNECT,
             xstrdup("its address does not answer on this rail: Connection timed out"));
        return UNANSWERED_ARP_MS;
    }
    end->peer = node * RAILS + rail;
    end->peer_number = peer->psn;
    end->size_bytes = end->size_bytes < peer->size_bytes ? end->size_bytes : peer->size_bytes;
    return CONNECT_MS;
}

static bool is_timed(const struct rdma_step *step)
{
    return !step->once && (step->test == RDMA_READ || step->test == RDMA_WRITE);
}

static int64_t span_bytes(const struct end *end, const struct rdma_step *step, size_t i)
{
    return step->test == RDMA_LATENCY ? RDMA_LATENCY_BYTES
           : step->once               ? step->rails[i].bytes
           : step->both_ways          ? end->size_bytes / 2
                                      : end->size_bytes;
}

static int64_t ramp_bytes(int elapsed_ms)
{
    return (int64_t)(1e6 * elapsed_ms * traffic_ramp_share(RAMP_MS, elapsed_ms));
}

/* The agent's own rule, on the model's ramp. That is alike at every rate. */
static int steady_after_ms(void)
{
    static int ms;
    struct steady steady = {0};

    for (bool found = ms > 0; !found;) {
        ms++;
        found = steady_add(&steady, ramp_bytes(WARM_UP_MS + ms) - ramp_bytes(WARM_UP_MS + ms - 1),
                           ms * INT64_C(1000000));
    }
    return ms;
}

static double timed_ms(const struct rdma_step *step)
{
    return WARM_UP_MS +
           (step->until_steady ? fmin(step->duration_ms, steady_after_ms()) : step->duration_ms);
}

static double begin_run(struct rails *rails, struct end *end, const struct rdma_step *step,
                        size_t i, double now_ms)
{
    bool read = step->test != RDMA_WRITE;
    double needs_ms = (double)span_bytes(end, step, i) /
                      BYTES_PER_MS(cluster_port_gbps(rails->cluster, end->card / RAILS));

    if (!far_end(rails, end)) {
        end->transfer = (struct transfer){.dead = true};
        return fmin(step->stall_ms, DEAD_PATH_MS);
    }
    if (step->test == RDMA_LATENCY) {
        end->trip_us = traffic_latency_us(rails->traffic, end->card, end->peer);
        needs_ms = (LATENCY_TRIPS + WARM_UP_TRIPS) * end->trip_us / 1000;
    }
    end->transfer = (struct transfer){
        .source = read ? end->peer : end->card,
        .sink = read ? end->card : end->peer,
        .read = read,
        .connection = (uint64_t)end->number + (uint64_t)end->peer_number,
        .buffer_bytes = step->both_ways ? end->size_bytes : span_bytes(end, step, i),
        .timed = is_timed(step),
        .duration_ms = is_timed(step) ? timed_ms(step) : fmin(step->duration_ms, needs_ms),
        .patience_ms = step->stall_ms};
    traffic_begin(rails->traffic, &end->transfer, now_ms);
    end->running = true;
    return end->transfer.takes_ms;
}

/* A rail that stalls is never steady, and the others go on beside it. Returns for how long. */
static double wait_for_stalled(struct side *side, const struct rdma_step *step)
{
    double limit_ms = 0;

    for (struct end *end = side->ends; end < side->ends + side->count; end++)
        if (end->running && end->transfer.stalled_ms > 0)
            limit_ms = WARM_UP_MS + step->duration_ms;
    for (struct end *end = side->ends; end < side->ends + side->count; end++)
        if (end->running && !end->transfer.dead)
            end->transfer.takes_ms = fmax(end->transfer.takes_ms, limit_ms);
    return limit_ms;
}

static double begin_step(struct rails *rails, struct side *side, const struct message *request,
                         double now_ms, struct error *err)
{
    const struct rdma_step *step = &request->body.rdma_step;
    double longest_ms = 0;

    if (step->rail_count != side->count || side->count == 0)
        return error_set(err, "%zu rails are listed, but %zu are open", step->rail_count,
                         side->count);
    for (size_t i = 0; request->kind == MESSAGE_RDMA_RUN && i < side->count; i++)
        if (is_working(&side->ends[i], step, i) && side->ends[i].peer == UNKNOWN)
            return error_set(err, "%s: it is not connected", side->ends[i].hca);
    for (size_t i = 0; i < side->count; i++) {
        struct end *end = &side->ends[i];

        if (!is_working(end, step, i))
            continue;
        if (request->kind == MESSAGE_RDMA_CONNECT && !step->confirm)
            longest_ms = fmax(longest_ms, begin_connect(rails, end, &step->rails[i].peer));
        else if (request->kind == MESSAGE_RDMA_RUN)
            longest_ms = fmax(longest_ms, begin_run(rails, end, step, i, now_ms));
    }
    return step->until_steady ? fmax(longest_ms, wait_for_stalled(side, step)) : longest_ms;
}

static int side_of(const struct message *request)
{
    return request->kind == MESSAGE_RDMA_OPEN ? request->body.rdma_open.side
                                              : request->body.rdma_step.side;
}

double rails_begin(struct rails *rails, int node, const struct message *request, double now_ms,
                   struct error *err)
{
    if (request->kind == MESSAGE_RDMA_PROBE)
        return 0;
    if (side_of(request) < 0 || side_of(request) >= RDMA_SIDES)
        return error_set(err, "side must be 0 or 1");
    if (request->kind == MESSAGE_RDMA_OPEN)
        return begin_open(rails, node, &request->body.rdma_open, now_ms);
    if (request->kind == MESSAGE_RDMA_CLOSE)
        return 0;
    return begin_step(rails, &rails->sides[node][side_of(request)], request, now_ms, err);
}

static void add_outcomes(struct rdma_outcomes *out, size_t count)
{
    while (out->rail_count < count)
        schema_init(&rdma_outcome_schema, APPEND(out->rails, out->rail_count));
}

static void finish_probe(const struct rails *rails, int node, const struct rdma_open *open,
                         struct rdma_outcomes *out, struct strings *log)
{
    struct buffer line = {0};

    add_outcomes(out, open->port_count);
    for (size_t i = 0; i < open->port_count; i++) {
        int rail = UNCABLED;

        machine_find_hca(open->ports[i].hca, &rail);
        if (rail != UNCABLED)
            out->rails[i].port_gbps =
                rail == FRONT_END ? FRONT_END_GBPS : cluster_port_gbps(rails->cluster, node);
        buffer_printf(&line, "%s%s", i ? ", " : "probe ok: ", open->ports[i].hca);
    }
    strings_add(log, buffer_text(&line));
    buffer_free(&line);
}

static void offer(const struct end *end, int qps, struct rdma_outcome *out)
{
    char *address = machine_address(end->card / RAILS, end->card % RAILS);
    struct rdma_endpoint *endpoint = &out->endpoint;

    endpoint->lid = 0;
    endpoint->gid = xasprintf("::ffff:%s", address);
    endpoint->needs_grh = true;
    endpoint->mtu_bytes = RDMA_MTU_BYTES;
    endpoint->psn = end->number;
    for (int i = 0; i < qps; i++)
        APPEND(endpoint->qps, endpoint->qp_count)->number = 0x10000 + end->number % 0x8000 + i;
    endpoint->address = INT64_C(0x7f0000000000) + (int64_t)end->number * 0x1000;
    endpoint->rkey = end->number;
    endpoint->size_bytes = end->size_bytes;
    endpoint->max_message_bytes = 1 << 30;
    endpoint->max_reads = 16;
    out->elapsed_ms = 1 + end->number % 1000000 / 1e6;
    free(address);
}

static void report_dead(struct end *end, const struct rdma_step *step)
{
    const char *verb = step->test == RDMA_WRITE ? "write" : "read";

    if (step->stall_ms < DEAD_PATH_MS)
        fail(end, SYMPTOM_STALLED,
             xasprintf("no %s completed in %d ms: " SILENCE_ADVICE, verb, step->stall_ms));
    else
        fail(end, SYMPTOM_COMPLETION,
             xasprintf("a %s failed (transport retry counter exceeded, vendor code 0x81): %s", verb,
                       SILENCE_ADVICE));
}

static void report_latency(const struct end *end, struct rdma_outcome *out)
{
    double trips = end->transfer.duration_ms * 1000 / end->trip_us;

    out->round_trips = (int)fmax(1, fmin(LATENCY_TRIPS, round(trips) - WARM_UP_TRIPS));
    out->median_us = round(end->trip_us * 1000) / 1000;
    out->p99_us = round(end->trip_us * 1150) / 1000;
    out->moved_bytes = (int64_t)(out->round_trips + WARM_UP_TRIPS) * TRIP_BYTES;
}

/* As a real agent does, it times only what follows the ramp, if the transfer outlasts that. */
static void report_timed(const struct transfer *transfer, double gbps, struct rdma_outcome *out)
{
    double moving_ms = transfer->takes_ms - transfer->stalled_ms;
    double bytes = BYTES_PER_MS(gbps) * moving_ms * traffic_ramp_share(RAMP_MS, moving_ms);
    double warm_up_ms = moving_ms > RAMP_MS ? RAMP_MS : 0;
    double timed_bytes = bytes - BYTES_PER_MS(gbps) * warm_up_ms / 2;

    out->moved_bytes = (int64_t)bytes;
    /* A real figure has all its digits, since a clock in nanoseconds divides it. */
    out->elapsed_ms = transfer->takes_ms - warm_up_ms + (double)(transfer->connection % 997) / 1e5;
    out->gbps = timed_bytes / BYTES_PER_MS(out->elapsed_ms);
}

static void report_run(struct rails *rails, struct end *end, const struct rdma_step *step, size_t i,
                       double now_ms, struct rdma_outcome *out)
{
    const struct transfer *transfer = &end->transfer;
    struct end *far = far_end(rails, end);
    double gbps;

    if (transfer->dead || !far) {
        report_dead(end, step);
        return;
    }
    gbps = traffic_gbps(rails->traffic, transfer, now_ms);
    out->bytes = span_bytes(end, step, i);
    out->stalled_ms = (int)transfer->stalled_ms;
    if (step->test == RDMA_LATENCY) {
        report_latency(end, out);
    } else if (transfer->timed) {
        report_timed(transfer, gbps, out);
    } else {
        out->moved_bytes = out->bytes;
        out->elapsed_ms = (double)out->bytes / BYTES_PER_MS(gbps * PASS_SHARE);
        out->elapsed_ms = ceil((out->elapsed_ms + transfer->stalled_ms) * 1e6) / 1e6;
        out->gbps = (double)out->bytes / BYTES_PER_MS(out->elapsed_ms);
    }
    for (int half = 0; half < RDMA_SIDES; half++) {
        struct content *sink = &(transfer->read ? end : far)->halves[half];

        if (step->both_ways && half != step->side)
            continue;
        *sink = (transfer->read ? far : end)->halves[half];
        sink->damaged |= transfer->corrupt;
    }
}

static void report_check(const struct end *end, const struct rdma_step *step, size_t i,
                         struct rdma_outcome *out)
{
    const struct rdma_step_rail *order = &step->rails[i];
    const struct content *held = &end->halves[step->both_ways ? !step->side : 0];
    long long bytes = order->bytes, at = bytes > 0 ? end->number % bytes : 0;

    if (held->pattern != order->pattern)
        out->detail = xasprintf("%lld of %lld bytes are wrong, from offset 0 to %lld (all stale: "
                                "the transfer never wrote them)",
                                bytes, bytes, bytes - 1);
    else if (held->damaged)
        out->detail =
            xasprintf("1 of %lld bytes are wrong, from offset %lld to %lld (altered, not stale)",
                      bytes, at, at);
    out->symptom = out->detail ? SYMPTOM_CORRUPT : SYMPTOM_NONE;
}

static void finish_end(struct rails *rails, struct end *end, const struct message *request,
                       size_t i, double now_ms, struct rdma_outcome *out)
{
    const struct rdma_step *step = &request->body.rdma_step;

    if (request->kind == MESSAGE_RDMA_OPEN) {
        offer(end, request->body.rdma_open.qps, out);
    } else if (request->kind == MESSAGE_RDMA_CONNECT) {
        out->elapsed_ms = CONNECT_MS - end->number % 1000000 / 1e6;
    } else if (request->kind == MESSAGE_RDMA_FILL && step->rails[i].bytes != 0) {
        end->halves[0] = end->halves[1] = (struct content){step->rails[i].pattern};
    } else if (request->kind == MESSAGE_RDMA_RUN) {
        report_run(rails, end, step, i, now_ms, out);
    } else if (request->kind == MESSAGE_RDMA_CHECK) {
        report_check(end, step, i, out);
    }
}

static bool is_asked(const struct message *request, size_t i)
{
    return request->kind == MESSAGE_RDMA_OPEN ||
           (request->kind != MESSAGE_RDMA_CLOSE && request->body.rdma_step.rails[i].active);
}

static bool wants_counters(const struct message *request, size_t i)
{
    return request->kind == MESSAGE_RDMA_OPEN || request->kind == MESSAGE_RDMA_CLOSE ||
           (request->kind == MESSAGE_RDMA_FILL && request->body.rdma_step.count &&
            is_asked(request, i));
}

static const char *label_of(const struct message *request)
{
    if (request->kind != MESSAGE_RDMA_RUN)
        return message_kind_name(request->kind) + strlen("rdma-");
    if (request->body.rdma_step.both_ways)
        return "both-ways";
    return request->body.rdma_step.once ? "untimed pass"
                                        : rdma_test_names[request->body.rdma_step.test];
}

static void write_log(const struct side *side, const struct message *request,
                      const struct rdma_outcomes *out, struct strings *log)
{
    struct buffer well = {0};

    for (size_t i = 0; i < side->count; i++) {
        const struct rdma_outcome *outcome = &out->rails[i];

        if (outcome->detail)
            strings_addf(log, "%s: %s: %s", label_of(request), side->ends[i].hca, outcome->detail);
        if (outcome->detail || !is_asked(request, i) || request->kind == MESSAGE_RDMA_FILL)
            continue;
        buffer_printf(&well, "%s%s", well.length ? ", " : "", side->ends[i].hca);
        if (request->kind == MESSAGE_RDMA_RUN && outcome->round_trips == UNKNOWN)
            buffer_printf(&well, " %.4g Gb/s", outcome->gbps);
        else if (request->kind == MESSAGE_RDMA_RUN)
            buffer_printf(&well, " %.4g us a round trip", outcome->median_us);
        else if (request->kind == MESSAGE_RDMA_OPEN)
            buffer_printf(&well, " (GID %s, MTU %d, %lld KiB)", outcome->endpoint.gid,
                          RDMA_MTU_BYTES, (long long)outcome->endpoint.size_bytes / 1024);
    }
    if (well.length)
        strings_addf(log, "%s ok: %s", label_of(request), well.data);
    buffer_free(&well);
}

static void read_counters(const struct rails *rails, struct end *end, const struct message *request,
                          double now_ms, struct counters *out)
{
    bool opens = request->kind == MESSAGE_RDMA_OPEN;
    double counts[COUNT_KINDS];

    traffic_counts(rails->traffic, end->card, now_ms, counts);
    mlx5_read(counts, opens ? NULL : end->opened_counts, rails->counters, out);
    if (opens)
        memcpy(end->opened_counts, counts, sizeof counts);
}

static void finish_side(struct rails *rails, struct side *side, const struct message *request,
                        double now_ms, struct rdma_outcomes *out)
{
    add_outcomes(out, side->count);
    for (size_t i = 0; i < side->count; i++) {
        struct end *end = &side->ends[i];

        if (is_asked(request, i) && end->failure == SYMPTOM_NONE)
            finish_end(rails, end, request, i, now_ms, &out->rails[i]);
        if (is_asked(request, i) && end->failure != SYMPTOM_NONE) {
            out->rails[i].symptom = end->failure;
            out->rails[i].detail = xstrdup(end->why);
        }
        if (wants_counters(request, i) && end->card != UNKNOWN && !side->reach)
            read_counters(rails, end, request, now_ms, &out->rails[i].counters);
    }
    for (size_t i = 0; i < side->count; i++) {
        if (side->ends[i].running)
            traffic_end(rails->traffic, &side->ends[i].transfer,
                        fmax(0, (double)out->rails[i].moved_bytes), now_ms);
        side->ends[i].running = false;
    }
}

void rails_finish(struct rails *rails, int node, const struct message *request, double now_ms,
                  struct rdma_outcomes *out, struct strings *log)
{
    struct side *side;

    if (request->kind == MESSAGE_RDMA_PROBE) {
        finish_probe(rails, node, &request->body.rdma_open, out, log);
        return;
    }
    side = &rails->sides[node][side_of(request)];
    if (request->kind == MESSAGE_RDMA_OPEN || request->body.rdma_step.rail_count == side->count) {
        finish_side(rails, side, request, now_ms, out);
        write_log(side, request, out, log);
    }
    if (request->kind == MESSAGE_RDMA_CLOSE) {
        add_outcomes(out, request->body.rdma_step.rail_count);
        drop_side(rails, side, now_ms);
    }
}
