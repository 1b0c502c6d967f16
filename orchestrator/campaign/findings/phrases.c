#include "campaign/findings/phrases.h"

#include <math.h>

#include "campaign/evidence/gates.h"
#include "campaign/evidence/past.h"
#include "common/number_text.h"

static const char *test_words(enum test test)
{
    enum check check = test_check(test);

    return check != CHECK_RDMA && check_rows[check].traffic != TRAFFIC_RAIL_TOOL
               ? check_names[check]
               : test_name(test);
}

static struct symptom_words describe_slow(const struct findings *f, const struct result *result)
{
    int worst = __builtin_ctz(result->failed & ASPECTS_SLOW);
    enum rated rated;
    const char *error;

    for (int at = worst; at < 2 * RATED_BOTH_WAYS; at++)
        if (result->failed >> at & 1 &&
            result->gbps[at / 2][at % 2] < result->gbps[worst / 2][worst % 2])
            worst = at;
    rated = (enum rated)(worst / 2);
    error = gates_explain(f->e, result, rated, worst % 2);
    return (struct symptom_words){
        test_words(rated_test(end_lane(f->e, result->ends[0])->check, rated)),
        result->excused >> worst & 1 ? arena_text(f->arena, "%s, under congestion", error) : error,
        result->gbps[rated][worst % 2]};
}

struct symptom_words phrases_of(const struct findings *f, const struct result *result,
                                enum trouble trouble)
{
    if (result->failure)
        return (struct symptom_words){test_words(result->failure->test), result->failure->error};
    if (!(result->failed & aspects_of(trouble)))
        trouble = gravest_of(result->failed);
    if (trouble == TROUBLE_SLOW)
        return describe_slow(f, result);
    if (trouble == TROUBLE_LOSS)
        return (struct symptom_words){check_names[CHECK_RDMA], result->losses};
    if (result->over_limit)
        return (struct symptom_words){test_name(TEST_LATENCY),
                                      arena_text(f->arena, "%s us is over the limit of %s us",
                                                 figure(result->worst_latency_us).text,
                                                 figure(f->settings->max_latency_us).text)};
    return (struct symptom_words){test_name(TEST_LATENCY),
                                  arena_text(f->arena,
                                             "%s us, where the fleet's best tenth have %s us",
                                             figure(result->latency_us).text,
                                             figure(f->e->usual_latency_us[result->far]).text)};
}

const char *phrases_trouble(const struct findings *f, const struct result *example,
                            enum trouble trouble)
{
    static const char *const of_rdma[] = {[TROUBLE_LOSS] = "loses packets",
                                          [TROUBLE_LATENCY] = "has a high latency",
                                          [TROUBLE_SLOW] = "is slow",
                                          [TROUBLE_DEAD] = "carries no traffic",
                                          [TROUBLE_CORRUPT] = "delivers wrong bytes"};
    const struct lane *lane = end_lane(f->e, example->ends[0]);

    if (lane->check == CHECK_RDMA)
        return of_rdma[trouble];
    if (example->failure && example->failure->test == TEST_PING_MTU)
        return arena_text(f->arena, "drops full-size packets on %s", lane->name);
    return arena_text(f->arena, "%s %s on %s", trouble == TROUBLE_SLOW ? "is slow in" : "fails",
                      check_names[lane->check], lane->name);
}

const char *phrases_failure(const struct findings *f, const struct result *result,
                            const struct end *end)
{
    struct symptom_words words = phrases_of(f, result, gravest_of(result->failed));

    return arena_text(f->arena, "%s of %s with %s %s in round %d: %s", words.test,
                      node_id(f->e, end->node), node_id(f->e, result_partner(result, end)->node),
                      words.gbps > 0 ? arena_text(f->arena, "gave %s Gb/s", figure(words.gbps).text)
                                     : "failed",
                      result->round, words.error);
}

const char *phrases_partner(const struct findings *f, const struct end *partner, double gbps)
{
    return gbps > 0 ? arena_text(f->arena, "%s (%s Gb/s)", node_id(f->e, partner->node),
                                 figure(gbps).text)
                    : node_id(f->e, partner->node);
}

double phrases_pass_gbps(const struct result *pass)
{
    enum rated rated = pass && pass->gbps[RATED_READ][0] > 0 ? RATED_READ : RATED_WRITE;

    return pass ? fminf(pass->gbps[rated][0], pass->gbps[rated][1]) : 0;
}

void phrases_add_pass(const struct findings *f, const struct end *end, struct finding *finding)
{
    const struct result *pass = past_last_pass(end);

    if (pass)
        strings_addf(&finding->evidence, "%s passed with %s in round %d", node_id(f->e, end->node),
                     phrases_partner(f, result_partner(pass, end), phrases_pass_gbps(pass)),
                     pass->round);
    else
        strings_addf(&finding->evidence, "%s has passed with nobody", node_id(f->e, end->node));
}

void phrases_add_logs(const struct findings *f, const struct result *result,
                      struct finding *finding)
{
    for (int side = 0; side < 2 && result->failed & ASPECT_DEAD; side++)
        if (result->failure->logs[side])
            strings_addf(&finding->evidence, "log of %s: %s",
                         node_id(f->e, result->ends[side]->node), result->failure->logs[side]);
}
