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

static void take_figures(const struct ip_accounts *accounts, struct sample *sample)
{
    const struct ip_result *const ends[] = {accounts->driven, accounts->stopped};
    struct ip_result all;

    schema_init(&ip_result_schema, &all);
    for (size_t end = 0; end < COUNT_OF(ends); end++)
        for (size_t i = 0; i < ends[end]->figure_count; i++)
            ip_result_note(&all, ends[end]->figures[i].name, ends[end]->figures[i].value);
    sample->figures = all.figure_count ? json_object() : NULL;
    for (size_t i = 0; i < all.figure_count; i++)
        json_object_set_new(sample->figures, ip_figure_names[all.figures[i].name],
                            encode_figure(all.figures[i].value));
    if (sample->figures && accounts->driven->gpu)
        json_object_set_new(sample->figures, "sender_gpu", json_text(accounts->driven->gpu));
    if (sample->figures && accounts->served->gpu)
        json_object_set_new(sample->figures, "receiver_gpu", json_text(accounts->served->gpu));
    if (sample->outcome == OUTCOME_MEASURED) {
        sample->gbps =
            isnan(accounts->driven->gbps) ? accounts->stopped->gbps : accounts->driven->gbps;
        sample->latency_us = accounts->driven->latency_us;
        if (sample->test == TEST_IPERF3 || sample->test == TEST_TCP)
            sample->detail = explain_limit(accounts->lane, &all);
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

static void take_at_its_word(const struct ip_result *result, int side, struct sample *sample)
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

static void judge_closed(const struct ip_accounts *accounts, struct sample *sample)
{
    const struct ip_result *served = accounts->served;
    const char *detail = detail_of(accounts->driven);
    int server = !sample->from;

    if (!accounts->stopped->listening)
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
static void judge_silence(const struct ip_accounts *accounts, struct sample *sample)
{
    const struct ip_result *served = accounts->served, *driven = accounts->driven;
    int side = served->detour ? !sample->from : sample->from;

    if (served->detour || driven->detour)
        conclude(sample, OUTCOME_NOT_TESTABLE, side,
                 xasprintf("%s, but packets from %s are routed through %s; give each interface of "
                           "a shared subnet its own routing table",
                           detail_of(driven), accounts->lane->ends[side].netdev->name,
                           served->detour ? served->detour : driven->detour));
    else if (sample->test == TEST_PING && accounts->driven_back &&
             !isnan(accounts->driven_back->latency_us))
        conclude(sample, OUTCOME_BLOCKED, !sample->from,
                 xasprintf("a firewall blocks ping: %s, though those the other way were answered",
                           detail_of(driven)));
    else
        take_at_its_word(driven, sample->from, sample);
}

static bool lacks_its_figure(const struct ip_accounts *accounts, enum test test)
{
    if (test == TEST_PING || test == TEST_PING_MTU || test == TEST_TAG_LAT)
        return isnan(accounts->driven->latency_us);
    if (test == TEST_RPING || test == TEST_UCMATOSE)
        return isnan(ip_result_figure(accounts->driven, IP_MESSAGES));
    return isnan(accounts->driven->gbps) && isnan(accounts->stopped->gbps);
}

/* A server that breaks takes its client with it, so its word counts first. */
static void judge_failure(const struct ip_accounts *accounts, struct sample *sample)
{
    enum ip_symptom symptom = accounts->driven->symptom;

    if (ip_symptom_is_local(accounts->stopped->symptom))
        take_at_its_word(accounts->stopped, !sample->from, sample);
    else if (symptom == IP_FINE && accounts->stopped->symptom != IP_FINE)
        take_at_its_word(accounts->stopped, sample->from, sample);
    else if (symptom == IP_FINE)
        conclude(sample, OUTCOME_TOOL, sample->from, xstrdup("the agent gave no figure"));
    else if (symptom == IP_CLOSED)
        judge_closed(accounts, sample);
    else if (symptom == IP_UNREACHABLE || (symptom == IP_FAILED && sample->test == TEST_PING_MTU))
        judge_silence(accounts, sample);
    else
        take_at_its_word(accounts->driven, sample->from, sample);
}

void ip_sample_fill(const struct ip_accounts *accounts, struct sample *sample)
{
    if (accounts->served->symptom != IP_FINE)
        take_at_its_word(accounts->served, !sample->from, sample);
    else if (accounts->driven->symptom != IP_FINE || lacks_its_figure(accounts, sample->test))
        judge_failure(accounts, sample);
    take_figures(accounts, sample);
}
