#include "campaign/job/busy.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "campaign/fleet/selection.h"
#include "campaign/job/congestion.h"
#include "common/number_text.h"

enum {
    WINDOW_MS = 100,
    SIGNS_MAX = 6,
    PROCESS_NAME_BYTES = 15, /* all that the kernel keeps */
};

/* Monitoring and an idle storage client stay far below this part of a port's rate. */
#define BUSY_SHARE_OF_RATE 0.01
#define RATE_ASSUMED_GBPS 100

/* These hold queue pairs or GPUs all day. Should one be at work, its traffic shows that. */
static const char *const daemons[] = {
    "opensm",
    "ibacm",
    "srp_daemon",
    "sharpd",
    "sharp_am",
    "mmfsd",
    "wekanode",
    "daos_agent",
    "daos_engine",
    "dfuse",
    "beegfs-*",
    "spdk_tgt",
    "nvmf_tgt",
    "reactor_[0-9]*",
    "nv-hostengine",
    "dcgm-exporter",
    "nvidia-persistenced",
    "nv-fabricmanager",
    "nvidia-cuda-mps*",
    "nvidia-imex",
};

struct rail_port {
    const struct hca_facts *card;
    const struct port_facts *port;
};

static bool is_left_out(const struct settings *settings, const struct hca_facts *card,
                        const struct port_facts *port)
{
    return selection_lists(&settings->excluded_hcas, card, port) ||
           (settings->hcas.count && !selection_lists(&settings->hcas, card, port));
}

static bool is_front_end(const struct port_facts *port)
{
    return port->front_end && port->link_layer != LINK_INFINIBAND;
}

/* Backups and image pulls on the front end are no job, unless it is the node's best port. */
static size_t choose_ports(const struct settings *settings, const struct node_facts *facts,
                           struct rail_port *out)
{
    size_t count = 0, kept = 0;
    double back_end_gbps = -1;

    for (size_t h = 0; h < facts->hca_count; h++) {
        const struct hca_facts *card = &facts->hcas[h];

        for (size_t i = 0; i < card->port_count && count < WATCH_PORTS_MAX; i++) {
            const struct port_facts *port = &card->ports[i];

            if (card->management || !port_is_active(port) || is_left_out(settings, card, port))
                continue;
            out[count++] = (struct rail_port){card, port};
            if (!is_front_end(port))
                back_end_gbps = fmax(back_end_gbps, fmax(port->gbps, 0));
        }
    }
    for (size_t i = 0; i < count; i++)
        if (!is_front_end(out[i].port) || fmax(out[i].port->gbps, 0) > back_end_gbps)
            out[kept++] = out[i];
    return kept;
}

struct watch busy_question(const struct settings *settings, const struct node_facts *facts)
{
    struct rail_port ports[WATCH_PORTS_MAX];
    struct watch watch = {.for_users = true, .window_ms = WINDOW_MS};

    for (size_t count = choose_ports(settings, facts, ports), i = 0; i < count; i++)
        *APPEND(watch.ports, watch.port_count) =
            (struct watch_port){ports[i].card->name, ports[i].port->port};
    for (size_t h = 0; h < facts->hca_count; h++) {
        bool left_out = true;

        for (size_t i = 0; i < facts->hcas[h].port_count; i++)
            left_out &= is_left_out(settings, &facts->hcas[h], &facts->hcas[h].ports[i]);
        if (left_out)
            *APPEND(watch.ignored.items, watch.ignored.count) = facts->hcas[h].name;
    }
    return watch;
}

void busy_question_free(struct watch *watch)
{
    free(watch->ports);
    free(watch->ignored.items);
}

static bool is_called(const char *name, const char *pattern)
{
    return fnmatch(pattern, name, 0) == 0 ||
           (strlen(name) == PROCESS_NAME_BYTES && text_starts_with(pattern, name));
}

static bool is_daemon(const struct settings *settings, const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(daemons); i++)
        if (is_called(name, daemons[i]))
            return true;
    for (size_t i = 0; name && i < settings->daemons.count; i++)
        if (is_called(name, settings->daemons.items[i]))
            return true;
    return false;
}

static void read_user(const struct device_user *user, struct strings *signs)
{
    static const char *const nouns[] = {[HOLDING_QUEUE_PAIRS] = "queue pair",
                                        [HOLDING_VERBS] = "open RDMA device",
                                        [HOLDING_GPUS] = "GPU"};
    struct figure held = counted((size_t)user->count, nouns[user->holding]);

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

bool busy_read(const struct settings *settings, const struct node_facts *facts,
               const struct activity *answer, struct usage *out)
{
    struct rail_port ports[WATCH_PORTS_MAX];
    struct strings signs = {0};

    if (choose_ports(settings, facts, ports) != answer->port_count)
        return false;
    for (size_t i = 0; i < answer->user_count; i++)
        if (!is_daemon(settings, answer->users[i].name))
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
