#include "runner/look.h"

#include "campaign/job/busy.h"

#define OTHER_PORTS "it answered the look for another number of ports"

static struct message question_for(const struct settings *settings, const struct node_facts *facts)
{
    return (struct message){.kind = MESSAGE_WATCH, .body.watch = busy_question(settings, facts)};
}

static void on_node_seen(void *owner, struct message *reply)
{
    struct intake *intake = owner;
    bool fits;

    if (!intake_accept(intake, reply))
        return;
    fits = busy_read(intake->settings, &intake->report.facts, &reply->body.activity,
                     &intake->report.usage);
    message_free(reply);
    if (fits)
        intake_go_on(intake);
    else
        intake->on_done(intake->user, OTHER_PORTS);
}

bool look_at_node(struct intake *intake)
{
    struct message request;
    bool disturbs = false;

    for (enum check check = CHECK_TOOLS; check < CHECK_COUNT; check++)
        disturbs |= settings_want(intake->settings, check);
    if (!disturbs)
        return false;
    request = question_for(intake->settings, &intake->report.facts);
    agent_ask(intake->agent, &request, WATCH_EXTRA_MS, on_node_seen, intake);
    busy_question_free(&request.body.watch);
    return true;
}

static int count_nodes(const struct job *job)
{
    return job->nodes[0] == job->nodes[1] ? 1 : 2;
}

static void on_pair_seen(struct exchange *x)
{
    struct usage *usage = x->result.usage;

    for (int side = 0; side < count_nodes(x->job); side++)
        if (!busy_read(x->settings, x->job->facts[side], &exchange_reply(x, side, 0)->activity,
                       &usage[side]))
            exchange_break(x, OTHER_PORTS);
    if (x->settings->force || !(usage[0].signs.count || usage[1].signs.count))
        exchange_then(x, x->ops->start);
}

void look_before_job(struct exchange *x)
{
    for (int side = 0; side < count_nodes(x->job); side++) {
        struct message request = question_for(x->settings, x->job->facts[side]);

        exchange_ask(x, side, &request, WATCH_EXTRA_MS);
        busy_question_free(&request.body.watch);
    }
    exchange_then(x, on_pair_seen);
}

static void on_watched(struct exchange *x)
{
    struct activity *seen = &exchange_reply(x, 0, 0)->activity;

    if (seen->port_count != x->job->lane_count) {
        exchange_break(x, OTHER_PORTS);
        return;
    }
    for (size_t i = 0; i < seen->port_count; i++) {
        *APPEND(x->result.readings, x->result.reading_count) =
            (struct counter_reading){i, 0, seen->ports[i]};
        seen->ports[i] = (struct port_window){0};
    }
}

static void start_watch(struct exchange *x)
{
    struct watch_port ports[WATCH_PORTS_MAX];
    struct watch watch = {false, x->job->watch_ms, ports, x->job->lane_count};

    for (size_t i = 0; i < watch.port_count; i++) {
        const struct job_end *end = &x->job->lanes[i].ends[0];

        ports[i] = (struct watch_port){end->card->name, end->port->port};
    }
    exchange_ask(x, 0, &(struct message){.kind = MESSAGE_WATCH, .body.watch = watch},
                 watch.window_ms + WATCH_EXTRA_MS);
    exchange_then(x, on_watched);
}

static void finish_watch(struct exchange *x)
{
    (void)x; /* The agent holds nothing. */
}

const struct check_ops watch_ops = {0, start_watch, finish_watch};
