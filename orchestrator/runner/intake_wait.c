#include "runner/intake_wait.h"

#include "campaign/fleet/arrival.h"
#include "runner/intake.h"

enum {
    PAUSE_LEAST_MS = 500,
    PAUSE_GROWTH_MS = 250, /* with each look, as a long wait is not ended by a second */
    SETTLE_MS = 5000,
};

static void on_look(void *owner, struct message *reply);

static void look(struct intake *intake, int64_t pause_ms)
{
    struct message request = {
        .kind = MESSAGE_DISCOVER,
        .body.discovery_request = {.pause_ms = (int)pause_ms,
                                   .brief = true,
                                   .no_sudo = intake->settings->no_sudo},
    };

    agent_ask(intake->agent, &request, DISCOVERY_ANSWER_MS, on_look, intake);
}

/*
 * An interface that is not configured yet looks switched off, so while ports are coming up, those
 * that are off get a moment to follow.
 */
static bool is_over(struct intake_wait *wait, const struct arrival *arrival, int64_t now_ms)
{
    if (wait->looks++ && arrival->ready > wait->ready_ports)
        wait->settled_ms = now_ms + SETTLE_MS;
    wait->ready_ports = arrival->ready;
    return now_ms >= wait->until_ms ||
           (arrival->complete && (!arrival->disabled || now_ms >= wait->settled_ms));
}

static void on_look(void *owner, struct message *reply)
{
    struct intake *intake = owner;
    struct intake_wait *wait = &intake->wait;
    int64_t now_ms = (int64_t)uv_now(intake->loop), left_ms = wait->until_ms - now_ms;
    int64_t pause_ms = PAUSE_LEAST_MS + PAUSE_GROWTH_MS * (int64_t)wait->looks;
    struct arrival arrival;
    bool over;

    if (!intake_accept(intake, reply))
        return;
    arrival = arrival_assess(intake->settings, intake->node, &reply->body.facts);
    over = is_over(wait, &arrival, now_ms);
    message_free(reply);
    pause_ms = pause_ms < DISCOVERY_PAUSE_MAX_MS ? pause_ms : DISCOVERY_PAUSE_MAX_MS;
    if (over)
        intake_go_on(intake);
    else
        look(intake, pause_ms < left_ms ? pause_ms : left_ms);
}

bool intake_wait_ready(struct intake *intake)
{
    if (intake->settings->wait_ready_ms <= 0)
        return false;
    intake->wait.until_ms = (int64_t)uv_now(intake->loop) + intake->settings->wait_ready_ms;
    look(intake, 0);
    return true;
}
