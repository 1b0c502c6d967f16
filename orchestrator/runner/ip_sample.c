#include "runner/ip_sample.h"

#include <math.h>
#include <stdlib.h>

enum {
    BUSY_CORE_PERCENT = 90,
    LOSS_PERCENT = 1,
    SMALL_MTU_BYTES = 1500,
    FAST_LINK_GBPS = 25,
};

double ip_lane_gbps(const struct job_lane *lane)
{
    double a = lane->ends[0].netdev->gbps, b = lane->ends[1].netdev->gbps;

    return isnan(a) || b < a ? b : a;
}

int ip_lane_mtu_bytes(const struct job_lane *lane)
{
    int a = lane->ends[0].netdev->mtu, b = lane->ends[1].netdev->mtu;

    return a < b ? a : b;
}

static void add_mtu_limit(const struct job_lane *lane, double mtu, struct strings *limits)
{
    int a = lane->ends[0].netdev->mtu, b = lane->ends[1].netdev->mtu, larger = a > b ? a : b;

    if (mtu < larger && larger <= UINT16_MAX)
        strings_addf(limits, "the MTU (the path carries %.0f bytes, where an interface has %d)",
                     mtu, larger);
    else if (mtu <= SMALL_MTU_BYTES && ip_lane_gbps(lane) >= FAST_LINK_GBPS)
        strings_addf(limits, "the MTU (%.0f bytes on a link of %g Gb/s)", mtu, ip_lane_gbps(lane));
}

static char *explain_limit(const struct job_lane *lane, const struct ip_result *all)
{
    double sender = ip_result_figure(all, IP_SENDER_CORE_PERCENT);
    double receiver = ip_result_figure(all, IP_RECEIVER_CORE_PERCENT);
    double resent = ip_result_figure(all, IP_RETRANSMITS);
    double mtu = ip_result_figure(all, IP_PATH_MTU_BYTES), loss;
    struct strings limits = {0};
    char *joined, *text;

    if (ip_lane_mtu_bytes(lane) > 0 && !(mtu > 0 && mtu < ip_lane_mtu_bytes(lane)))
        mtu = ip_lane_mtu_bytes(lane);
    loss = 100 * resent / (resent + ip_result_figure(all, IP_RECEIVED_BYTES) / mtu);
    if (sender >= BUSY_CORE_PERCENT)
        strings_addf(&limits, "one busy core on the sender (%.0f%%)", sender);
    if (receiver >= BUSY_CORE_PERCENT)
        strings_addf(&limits, "one busy core on the receiver (%.0f%%)", receiver);
    if (loss >= LOSS_PERCENT)
        strings_addf(&limits, "loss (%.1f%% of the packets were sent again)", loss);
    add_mtu_limit(lane, mtu, &limits);
    joined = strings_join(&limits, " and ");
    text = xasprintf("the evidence points to %s",
                     limits.count ? joined : "none of a busy core, loss and the MTU");
    strings_free(&limits);
    free(joined);
    return text;
}

static json_t *encode_figure(double value)
{
    const double exact_max = 9e15;

    if (fabs(value) >= exact_max)
        return json_real(value);
    return value == floor(value) ? json_integer((json_int_t)value)
                                 : json_real(round(value * 10) / 10);
}

static void take_figures(const struct ip_replies *replies, struct sample *sample)
{
    const struct ip_result *const ends[] = {replies->driven, replies->stopped};
    struct ip_result all;

    schema_init(&ip_result_schema, &all);
    for (size_t end = 0; end < COUNT_OF(ends); end++)
        for (size_t i = 0; i < ends[end]->figure_count; i++)
            ip_result_note(&all, ends[end]->figures[i].name, ends[end]->figures[i].value);
    sample->figures = all.figure_count ? json_object() : NULL;
    for (size_t i = 0; i < all.figure_count; i++)
        json_object_set_new(sample->figures, ip_figure_names[all.figures[i].name],
                            encode_figure(all.figures[i].value));
    if (sample->figures && replies->driven->gpu)
        json_object_set_new(sample->figures, "sender_gpu", json_text(replies->driven->gpu));
    if (sample->figures && replies->served->gpu)
        json_object_set_new(sample->figures, "receiver_gpu", json_text(replies->served->gpu));
    if (sample->outcome == OUTCOME_MEASURED) {
        sample->gbps =
            isnan(replies->driven->gbps) ? replies->stopped->gbps : replies->driven->gbps;
        sample->latency_us = replies->driven->latency_us;
        if (sample->test == TEST_IPERF3 || sample->test == TEST_TCP)
            sample->detail = explain_limit(replies->lane, &all);
    }
    schema_free(&ip_result_schema, &all);
}

static const char *detail_of(const struct ip_result *result)
{
    return result->detail ? result->detail : "the agent gave no reason";
}

static void conclude(struct sample *sample, enum outcome outcome, int side, char *detail)
{
    sample->outcome = outcome;
    sample->side = side;
    sample->detail = detail;
}

static void take_symptom(const struct ip_result *result, int side, struct sample *sample)
{
    static const enum outcome outcomes[] = {
        [IP_UNSUPPORTED] = OUTCOME_NOT_TESTABLE,
        [IP_SETUP] = OUTCOME_NOT_READY,
        [IP_TOOL] = OUTCOME_TOOL,
        [IP_LIMITED] = OUTCOME_LIMITED,
        [IP_MISROUTED] = OUTCOME_MISROUTED,
        [IP_UNREACHABLE] = OUTCOME_NO_TRAFFIC,
        [IP_CLOSED] = OUTCOME_NO_TRAFFIC,
        [IP_BUSY] = OUTCOME_NOT_TESTABLE,
        [IP_FAILED] = OUTCOME_NO_TRAFFIC,
        [IP_CORRUPT] = OUTCOME_CORRUPT,
    };

    conclude(sample, outcomes[result->symptom], side, xstrdup(detail_of(result)));
}

static void judge_closed(const struct ip_replies *replies, struct sample *sample)
{
    const struct ip_result *served = replies->served;
    const char *detail = detail_of(replies->driven);
    int server = !sample->from;

    if (!replies->stopped->listening)
        conclude(sample, OUTCOME_TOOL, server,
                 xasprintf("its server ended before the peer came: %s", detail));
    else if (served->listener_count)
        conclude(sample, OUTCOME_BLOCKED, server,
                 xasprintf("a firewall blocks TCP port %d, where the server listened: %s",
                           served->listeners[0].port, detail));
    else
        conclude(sample, OUTCOME_BLOCKED, server, xasprintf("a firewall blocks ping: %s", detail));
}

/* Where rails share a subnet, answers leave by the first of them, and their loss says nothing of
 * this one. */
static void judge_silence(const struct ip_replies *replies, struct sample *sample)
{
    const struct ip_result *served = replies->served, *driven = replies->driven;
    int side = served->detour ? !sample->from : sample->from;

    if (served->detour || driven->detour)
        conclude(sample, OUTCOME_NOT_TESTABLE, side,
                 xasprintf("%s, but packets from %s are routed through %s; give each interface of "
                           "a shared subnet its own routing table",
                           detail_of(driven), replies->lane->ends[side].netdev->name,
                           served->detour ? served->detour : driven->detour));
    else if (sample->test == TEST_PING && replies->driven_back &&
             !isnan(replies->driven_back->latency_us))
        conclude(sample, OUTCOME_BLOCKED, !sample->from,
                 xasprintf("a firewall blocks ping: %s, though those the other way were answered",
                           detail_of(driven)));
    else
        take_symptom(driven, sample->from, sample);
}

static bool lacks_its_figure(const struct ip_replies *replies, enum test test)
{
    if (test == TEST_PING || test == TEST_PING_MTU || test == TEST_TAG_LAT)
        return isnan(replies->driven->latency_us);
    if (test == TEST_RPING || test == TEST_UCMATOSE)
        return isnan(ip_result_figure(replies->driven, IP_MESSAGES));
    return isnan(replies->driven->gbps) && isnan(replies->stopped->gbps);
}

/* A server that breaks takes its client with it, so its symptom counts first. */
static void judge_failure(const struct ip_replies *replies, struct sample *sample)
{
    enum ip_symptom symptom = replies->driven->symptom;

    if (ip_symptom_is_local(replies->stopped->symptom))
        take_symptom(replies->stopped, !sample->from, sample);
    else if (symptom == IP_FINE && replies->stopped->symptom != IP_FINE)
        take_symptom(replies->stopped, sample->from, sample);
    else if (symptom == IP_FINE)
        conclude(sample, OUTCOME_TOOL, sample->from, xstrdup("the agent gave no figure"));
    else if (symptom == IP_CLOSED)
        judge_closed(replies, sample);
    else if (symptom == IP_UNREACHABLE || (symptom == IP_FAILED && sample->test == TEST_PING_MTU))
        judge_silence(replies, sample);
    else
        take_symptom(replies->driven, sample->from, sample);
}

void ip_sample_fill(const struct ip_replies *replies, struct sample *sample)
{
    if (replies->served->symptom != IP_FINE)
        take_symptom(replies->served, !sample->from, sample);
    else if (replies->driven->symptom != IP_FINE || lacks_its_figure(replies, sample->test))
        judge_failure(replies, sample);
    take_figures(replies, sample);
}
