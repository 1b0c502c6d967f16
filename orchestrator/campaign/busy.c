#include "campaign/busy.h"

#include <math.h>

#include "campaign/congestion.h"
#include "model/figure.h"

enum {
    WINDOW_MS = 100,
    SIGNS_MAX = 6,
};

/* Monitoring and an idle storage client stay far below this part of a port's rate. */
#define BUSY_SHARE_OF_RATE 0.01
#define RATE_ASSUMED_GBPS 100

/* These hold queue pairs or GPUs all day. Should one be at work, its traffic shows that. */
static const char *const daemons[] = {
    "opensm",          "ibacm",           "srp_daemon",      "sharpd",        "sharp_am",
    "mmfsd",           "wekanode",        "daos_agent",      "nv-hostengine", "dcgm-exporter",
    "nvidia-persiste", "nv-fabricmanage", "nvidia-cuda-mps", "nvidia-imex",   NULL,
};

struct rail_port {
    const struct hca_facts *card;
    const struct port_facts *port;
};

static size_t list_ports(const struct node_facts *facts, bool front_end, struct rail_port *out)
{
    size_t count = 0;

    for (const struct hca_facts *card = facts->hcas; card < facts->hcas + facts->hca_count; card++)
        for (size_t i = 0; i < card->port_count && count < WATCH_PORTS_MAX; i++)
            if (!card->management && card->ports[i].front_end == front_end &&
                card->ports[i].state >= PORT_ACTIVE)
                out[count++] = (struct rail_port){card, &card->ports[i]};
    return count;
}

/* Backups and image pulls on the front end are no job, unless the node has no other port. */
static size_t choose_ports(const struct node_facts *facts, struct rail_port *out)
{
    size_t count = facts->hca_count ? list_ports(facts, false, out) : 0;

    return count || !facts->hca_count ? count : list_ports(facts, true, out);
}

struct watch busy_question(const struct node_facts *facts)
{
    struct rail_port ports[WATCH_PORTS_MAX];
    struct watch watch = {.for_users = true, .window_ms = WINDOW_MS};

    for (size_t count = choose_ports(facts, ports), i = 0; i < count; i++)
        *APPEND(watch.ports, watch.port_count) =
            (struct watch_port){ports[i].card->name, ports[i].port->port};
    return watch;
}

static void read_user(const struct device_user *user, struct strings *signs)
{
    static const char *const nouns[] = {[HOLDING_QUEUE_PAIRS] = "queue pair",
                                        [HOLDING_VERBS] = "open RDMA device",
                                        [HOLDING_GPUS] = "GPU"};
    struct figure held = counted((size_t)user->count, nouns[user->holding]);

    if (user->name && names_find(daemons, user->name) >= 0)
        return;
    if (user->pid == UNKNOWN)
        strings_addf(signs, "a process that cannot be named from this login has %s", held.text);
    else
        strings_addf(signs, "%s (pid %d) has %s", user->name ? user->name : "a hidden process",
                     user->pid, held.text);
}

static void read_port(const struct node_facts *facts, struct rail_port at,
                      const struct port_window *window, struct strings *signs)
{
    struct traffic traffic = congestion_traffic(facts, at.port, window);
    double rate_gbps = at.port->gbps > 0 ? at.port->gbps : RATE_ASSUMED_GBPS;

    if (fmax(traffic.sent_gbps, traffic.received_gbps) >= rate_gbps * BUSY_SHARE_OF_RATE)
        strings_addf(signs, "%s sends %s Gb/s and receives %s", at.card->name,
                     figure(traffic.sent_gbps).text, figure(traffic.received_gbps).text);
}

bool busy_read(const struct node_facts *facts, const struct activity *answer, struct usage *out)
{
    struct rail_port ports[WATCH_PORTS_MAX];
    struct strings signs = {0};

    if (choose_ports(facts, ports) != answer->port_count)
        return false;
    for (size_t i = 0; i < answer->user_count; i++)
        read_user(&answer->users[i], &signs);
    for (size_t i = 0; i < answer->port_count; i++)
        read_port(facts, ports[i], &answer->ports[i], &signs);
    for (size_t i = 0; i < signs.count && i < SIGNS_MAX; i++)
        strings_add(&out->signs, signs.items[i]);
    if (signs.count > SIGNS_MAX)
        strings_addf(&out->signs, "and %zu more", signs.count - SIGNS_MAX);
    strings_add_all(&out->blind, &answer->blind);
    strings_free(&signs);
    return true;
}

void usage_free(struct usage *usage)
{
    strings_free(&usage->signs);
    strings_free(&usage->blind);
}
