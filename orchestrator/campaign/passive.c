/* --passive: all nodes read their counters over one window, under whatever runs there. */
#include "campaign/passive.h"

#include <stdlib.h>

#include "campaign/output.h"
#include "common/number_text.h"

enum {
    DEFAULT_WINDOW_MS = 10000 /* several steps of a training job */
};

#define NOT_WATCHED "its counters could not be read"

static void plan_watch(struct campaign *c, size_t place)
{
    struct node *node = &c->nodes[place];
    struct watched_node *watched = &c->watched[place];
    const struct node_facts *facts = &node->report->facts;
    int window_ms = c->settings->duration_ms < 0 ? DEFAULT_WINDOW_MS : c->settings->duration_ms;
    struct job *job = &watched->job;

    *job = (struct job){place,
                        {place, place},
                        {facts, facts},
                        CHECK_LINKS,
                        .watch_ms = window_ms,
                        .deadline_ms = c->now_ms + window_ms + c->settings->timeout_ms};
    watched->ports = xcalloc(node->hca_count, sizeof *watched->ports);
    for (size_t i = 0; i < node->hca_count && job->lane_count < WATCH_PORTS_MAX; i++) {
        struct hca *hca = &node->hcas[i];

        if (hca->use != USE_READY && hca->use != USE_UNTESTABLE)
            continue;
        watched->ports[job->lane_count].hca = hca;
        APPEND(job->lanes, job->lane_count)->ends[0] = (struct job_end){hca->card, hca->port};
    }
    if (job->lane_count)
        *APPEND(c->actions.jobs, c->actions.job_count) = job;
    node_leave_untested(node, job->lane_count ? NOT_WATCHED : "no usable RDMA device");
}

size_t passive_start(struct campaign *c)
{
    c->watched = xcalloc(c->node_count, sizeof *c->watched);
    for (size_t n = 0; n < c->node_count; n++)
        if (c->nodes[n].state == NODE_PRESENT)
            plan_watch(c, n);
    return c->actions.job_count;
}

static char *describe_rises(struct campaign *c, json_t *rises)
{
    struct strings *words = arena_list(c->arena);
    json_t *rise;
    const char *name;

    json_object_foreach (rises, name, rise)
        strings_addf(words, "%s rose by %lld", name, (long long)json_integer_value(rise));
    return words->count ? strings_join(words, ", ") : NULL;
}

static void read_port(struct campaign *c, size_t place, struct watched_port *port,
                      const struct port_window *window)
{
    struct interval interval = {&window->before, &window->after};
    struct traffic traffic =
        congestion_traffic(&c->nodes[place].report->facts, port->hca->port, window);
    double sent_bytes = traffic.sent_gbps * window->elapsed_ms / 8e-6;
    double received_bytes = traffic.received_gbps * window->elapsed_ms / 8e-6;
    json_t *rises = congestion_rises(interval);

    port->counted = true;
    port->traffic = traffic;
    port->held_back = congestion_shows(interval, PUSHBACK_SENDING, sent_bytes) ||
                      congestion_shows(interval, PUSHBACK_RECEIVING, received_bytes);
    port->pauses = congestion_shows(interval, PUSHBACK_OWN, received_bytes);
    port->rises = describe_rises(c, rises);
    port->hca->watched =
        xasprintf("only watched: it sent %s Gb/s and received %s%s%s",
                  figure(traffic.sent_gbps).text, figure(traffic.received_gbps).text,
                  port->rises ? "; " : "", port->rises ? port->rises : "");
    json_decref(rises);
    link_errors_judge(c, place, port->hca, window);
}

void passive_take_result(struct campaign *c, const struct job_result *result)
{
    struct watched_node *watched = &c->watched[result->pair];
    struct node *node = &c->nodes[result->pair];
    size_t counted = 0;

    for (size_t i = 0; i < result->reading_count; i++) {
        const struct counter_reading *reading = &result->readings[i];

        if (reading->window.before.count && reading->window.after.count)
            read_port(c, result->pair, &watched->ports[reading->lane], &reading->window);
        counted += watched->ports[reading->lane].counted;
    }
    if (counted == watched->job.lane_count && text_equal(node->reason, NOT_WATCHED))
        node->reason = NULL;
}

void passive_free(struct campaign *c)
{
    for (size_t n = 0; c->watched && n < c->node_count; n++) {
        for (size_t i = 0; i < c->watched[n].job.lane_count; i++)
            free(c->watched[n].ports[i].rises);
        free(c->watched[n].job.lanes);
        free(c->watched[n].ports);
    }
    free(c->watched);
}
