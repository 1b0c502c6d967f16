/*
 * Fills a database through the writer: bench_history FILE CAMPAIGNS NODES. The campaigns are those
 * of nodes with eight RoCE rails under the default checks, each with one other bad card, and each
 * record holds what the runner would put in it. Prints the processor time that storing and ending
 * the last one took, in microseconds a node.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/random.h"
#include "db/writer.h"
#include "history/review.h"

enum {
    RAILS = 8,
    BUFFER_BYTES = 16 << 20,
};

struct fleet {
    struct roster roster;
    struct node_facts *facts;
    struct writer *writer;
    uint64_t random;
    struct record *batch;
    size_t batch_count;
    size_t bad_node;
    int64_t ticked_ms;
    double spent_us;
};

static void require(int status, const struct error *err)
{
    if (status < 0) {
        fprintf(stderr, "bench_history: %s\n", err->text);
        exit(1);
    }
}

static void add(struct fleet *fleet, struct record record)
{
    *APPEND(fleet->batch, fleet->batch_count) = record;
}

static double processor_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void flush(struct fleet *fleet)
{
    double before_us = processor_us();
    struct error err;

    require(writer_add(fleet->writer, fleet->batch, fleet->batch_count, &err), &err);
    if (clock_now_ms() >= fleet->ticked_ms + 1000) {
        require(writer_tick(fleet->writer, &err), &err);
        fleet->ticked_ms = clock_now_ms();
    }
    fleet->spent_us += processor_us() - before_us;
    for (size_t i = 0; i < fleet->batch_count; i++)
        if (fleet->batch[i].kind == RECORD_MEASUREMENT)
            json_decref((json_t *)fleet->batch[i].measurement.figures);
    fleet->batch_count = 0;
}

/* Within 2% of `value`, with all of a double's digits in use. */
static double about(struct fleet *fleet, double value)
{
    return value * (0.98 + (double)random_below(&fleet->random, 1 << 30) / (1 << 30) * 0.04);
}

static char *address_of(size_t node, size_t network)
{
    return xasprintf("10.%zu.%zu.%zu", 224 + network, node / 250, node % 250 + 1);
}

static void describe_rail(struct node_facts *facts, size_t node, size_t rail)
{
    struct hca_facts *card = APPEND(facts->hcas, facts->hca_count);
    struct netdev_facts *netdev = APPEND(facts->netdevs, facts->netdev_count);
    char *guid = xasprintf("b83f:d203:%04zx:%04zx", node, rail);
    char *address = address_of(node, rail);
    struct port_facts *port;

    *card = (struct hca_facts){.name = xasprintf("mlx5_%zu", rail),
                               .node_guid = guid,
                               .system_guid = guid,
                               .firmware = "28.39.1002",
                               .board = "ORC0000000014",
                               .driver = "mlx5_core",
                               .pci = xasprintf("0000:%02zx:00.0", 16 * rail + 12)};
    port = APPEND(card->ports, card->port_count);
    *port = (struct port_facts){
        .port = 1, .state = PORT_ACTIVE, .link_layer = LINK_ETHERNET, .gbps = 400, .guid = guid};
    *netdev = (struct netdev_facts){
        .name = xasprintf("rdma%zu", rail), .hca = card->name, .mtu = 4220, .gbps = 400};
    *APPEND(port->gids, port->gid_count) = (struct gid_facts){
        .index = 3, .gid = xasprintf("::ffff:%s", address), .netdev = netdev->name};
    strings_addf(&netdev->addresses, "%s/16", address);
    free(address);
}

static void add_node(struct fleet *fleet, size_t node)
{
    struct roster_node *entry = APPEND(fleet->roster.nodes, fleet->roster.node_count);
    struct node_facts *facts = &fleet->facts[node];
    struct netdev_facts *primary;

    entry->id = entry->host = xasprintf("gpu%04zu", node + 1);
    *facts = (struct node_facts){.hostname = entry->id,
                                 .boot_id = "5f0c1b1e-8a43-4f5b-9d0e-6c1f6f3c2a77",
                                 .kernel = "5.15.0-1057-oracle",
                                 .ofed = "MLNX_OFED_LINUX-23.10-2.1.3.1",
                                 .product = "ORACLE SERVER X9-2c"};
    for (size_t rail = 0; rail < RAILS; rail++)
        describe_rail(facts, node, rail);
    primary = APPEND(facts->netdevs, facts->netdev_count);
    *primary =
        (struct netdev_facts){.name = "eth0", .mtu = 9000, .gbps = 50, .default_route = true};
    strings_addf(&primary->addresses, "%s/16", address_of(node, RAILS));
}

static void admit(struct fleet *fleet, size_t node)
{
    static char *const names[] = {"mlxconfig", "mlxfwmanager", "flint", "mlxfwreset"};
    static struct tool_value values[] = {{"psid", "ORC0000000014"}, {"firmware", "28.39.1002"}};
    struct tool_result tools[RAILS][COUNT_OF(names)];
    const struct node_facts *facts = &fleet->facts[node];
    bool bad = node == fleet->bad_node;

    add(fleet, (struct record){RECORD_NODE, .node = {node, "10.232.100.100", facts}});
    for (size_t rail = 0; rail < RAILS; rail++) {
        const struct hca_facts *card = &facts->hcas[rail];

        add(fleet, (struct record){RECORD_HCA, .hca = {node, card->name, card, card->ports}});
        add(fleet, (struct record){RECORD_STATUS,
                                   .status = {node, rail, NODE_GOOD, HCA_GOOD, card->name}});
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            tools[rail][i] = (struct tool_result){.name = names[i],
                                                  .device = card->pci,
                                                  .detail = "ConnectX7, firmware 28.39.1002",
                                                  .hca = card->name,
                                                  .values = values,
                                                  .value_count = COUNT_OF(values)};
            add(fleet, (struct record){RECORD_TOOL, .tool = {node, &tools[rail][i]}});
        }
    }
    add(fleet, (struct record){RECORD_STATUS, .status = {node, NONE, bad ? NODE_BAD : NODE_GOOD}});
    if (bad)
        add(fleet,
            (struct record){RECORD_STATUS, .status = {node, 1, NODE_BAD, HCA_BAD, "mlx5_1"}});
    flush(fleet);
}

static json_t *describe_end(const struct fleet *fleet, size_t node, size_t rail)
{
    return json_pack("{s:s, s:s, s:n}", "gid", fleet->facts[node].hcas[rail].ports->gids->gid,
                     "registration", "host", "gpu");
}

static json_t *rdma_figures(struct fleet *fleet, struct measurement_record *m)
{
    json_int_t moved = m->test == TEST_READ_COLD ? BUFFER_BYTES
                       : m->test == TEST_LATENCY ? 8000
                                                 : (json_int_t)about(fleet, 97e9);
    json_t *figures =
        json_pack("{s:I, s:i, s:i, s:i, s:s, s:o, s:o}", "moved_bytes", moved, "checked_bytes",
                  BUFFER_BYTES, "buffer_bytes", BUFFER_BYTES, "mtu_bytes", 4096, "connection",
                  "verbs", "from", describe_end(fleet, m->node[0], m->hca[0]), "to",
                  describe_end(fleet, m->node[1], m->hca[1]));
    json_t *more;

    if (m->test == TEST_READ_COLD) {
        m->gbps = about(fleet, 21);
        more = json_pack("{s:f, s:f, s:f}", "register_ms", about(fleet, 4), "connect_ms",
                         about(fleet, 2), "read_ms", about(fleet, 0.4));
    } else if (m->test == TEST_LATENCY) {
        m->latency_us = about(fleet, 2.6);
        more = json_pack("{s:f, s:i}", "p99_us", about(fleet, 3.1), "round_trips", 1000);
    } else {
        m->gbps = about(fleet, 388);
        more = json_pack("{s:f, s:b}", "window_ms", about(fleet, 2000), "counted", true);
    }
    json_object_update(figures, more);
    json_decref(more);
    return figures;
}

static json_t *ip_figures(struct fleet *fleet, struct measurement_record *m)
{
    if (m->test != TEST_IPERF3) {
        m->latency_us = about(fleet, 60);
        return json_pack("{s:i, s:i, s:i, s:f}", "size_bytes", m->test == TEST_PING ? 84 : 4220,
                         "sent_packets", 5, "loss_percent", 0, "max_latency_us",
                         round(about(fleet, 900)) / 10);
    }
    m->gbps = about(fleet, 46);
    return json_pack("{s:i, s:i, s:I, s:i, s:f, s:f, s:f, s:f}", "streams", 40, "path_mtu_bytes",
                     9000, "received_bytes", (json_int_t)about(fleet, 57e9), "retransmits",
                     (int)about(fleet, 900), "sender_cpu_percent", 61.5, "receiver_cpu_percent",
                     88.1, "sender_core_percent", 42.3, "receiver_core_percent", 71.9);
}

/* Both directions of one test. The network after the last rail is the primary one. */
static void measure(struct fleet *fleet, const struct pair_record *pair, enum test test,
                    size_t network)
{
    bool rdma = test_check(test) == CHECK_RDMA;
    size_t nodes[] = {pair->a, pair->b}, hca = network < RAILS ? network : NONE;

    for (int from = 0; from < 2; from++) {
        struct measurement_record m = {
            pair->pair, test,        MEASUREMENT_PASS, {nodes[from], nodes[!from]},
            {hca, hca}, .gbps = NAN, .latency_us = NAN};

        for (int side = 0; side < 2 && !rdma; side++)
            m.address[side] = fleet->facts[m.node[side]].netdevs[network].addresses.items[0];
        m.figures = rdma ? rdma_figures(fleet, &m) : ip_figures(fleet, &m);
        add(fleet, (struct record){RECORD_MEASUREMENT, .measurement = m});
    }
}

static void run_check(struct fleet *fleet, const struct pair_record *pair, enum check check)
{
    for (size_t network = 0; network <= RAILS; network++)
        for (enum test test = 0; test < TEST_COUNT; test++)
            if (test_check(test) == check &&
                (check == CHECK_PING || (check == CHECK_RDMA) == (network < RAILS)))
                measure(fleet, pair, test, network);
    flush(fleet);
}

/* All pairs of a round measure at once, so that their rows lie mixed, a check at a time. */
static void run_round(struct fleet *fleet, int round, const struct strings *rails)
{
    size_t half = fleet->roster.node_count / 2;
    struct pair_record *pairs = xcalloc(half, sizeof *pairs);
    const struct strings none = {0};

    for (size_t i = 0; i < half; i++) {
        pairs[i] = round == 1 ? (struct pair_record){i, 1, 2 * i, 2 * i + 1}
                              : (struct pair_record){half + i, 2, i, half + i};
        pairs[i].status = PAIR_PASS;
        add(fleet, (struct record){RECORD_PAIR, .pair = pairs[i]});
        add(fleet, (struct record){RECORD_ATTEMPT, .attempt = {pairs[i].pair, 1, rails, &none}});
    }
    for (enum check check = CHECK_RDMA; check <= (round == 1 ? CHECK_IPERF3 : CHECK_PING); check++)
        for (size_t i = 0; i < half; i++)
            run_check(fleet, &pairs[i], check);
    for (size_t i = 0; i < half; i++)
        add(fleet, (struct record){RECORD_PAIR_END, .pair = pairs[i]});
    flush(fleet);
    free(pairs);
}

static void run_campaign(struct fleet *fleet, struct db *db, const struct strings *rails)
{
    struct campaign_start start = {UNKNOWN, "nightly", &fleet->roster, &(struct strings){0}};
    struct review review = {.parent = UNKNOWN, &(struct settings){0}, &fleet->roster};
    enum campaign_status status;
    struct error err;

    fleet->spent_us = -processor_us();
    require(writer_create(db, &start, &fleet->writer, &err), &err);
    fleet->spent_us += processor_us();
    review.campaign = writer_campaign(fleet->writer);
    fleet->bad_node = (size_t)(review.campaign + 1) % fleet->roster.node_count;
    for (size_t node = 0; node < fleet->roster.node_count; node++)
        admit(fleet, node);
    run_round(fleet, 1, rails);
    run_round(fleet, 2, rails);
    fleet->spent_us -= processor_us();
    require(writer_store(fleet->writer, NULL, 0, &err), &err);
    require(review_campaign(db, &review, &status, &err), &err);
    fleet->spent_us += processor_us();
    writer_destroy(fleet->writer);
}

int main(int argc, char **argv)
{
    static struct fleet fleet = {.random = 1};
    size_t wanted = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
    size_t nodes = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
    struct strings rails = {0};
    struct error err;
    struct db *db;

    if (!wanted || nodes < 4 || nodes > ROSTER_NODES_MAX)
        require(error_set(&err, "usage: FILE CAMPAIGNS NODES, with at least 4 nodes"), &err);
    fleet.facts = xcalloc(nodes, sizeof *fleet.facts);
    for (size_t node = 0; node < nodes; node++)
        add_node(&fleet, node);
    for (size_t rail = 0; rail < RAILS; rail++)
        strings_addf(&rails, "mlx5_%zu", rail);
    require(db_open(argv[1], DB_CREATE, &db, &err), &err);
    for (size_t i = 0; i < wanted; i++)
        run_campaign(&fleet, db, &rails);
    printf("%.0f\n", fleet.spent_us / (double)nodes);
    db_close(db);
    strings_free(&rails);
    return 0;
}
