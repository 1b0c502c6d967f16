/* Carries out the plan: cards side by side, and on each card one tool at a time. */
#include "agent/tools/tools.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "agent/os/scratch.h"
#include "agent/tools/plan.h"
#include "agent/tools/tool.h"
#include "common/clock.h"

enum {
    CARDS_AT_ONCE = 32,
    BUSY_PAUSES_A_LIMIT = 60,
};

struct session {
    const struct node_facts *facts;
    struct tool_results *results;
    struct tool_plan plan;
    int limit_ms;
    int64_t last_start_ms;
    bool has_root;
    struct error root_err;
    atomic_int next_card;
};

/* Returns whether the tool is still there, because it could not be killed. */
static bool run_once(const struct session *session, const struct tool *tool,
                     struct tool_result *result)
{
    const char *argv[TOOL_ARGUMENTS_MAX + 2] = {result->program};
    struct process_spec spec = {argv, .limit_ms = session->limit_ms, .as_root = tool->needs_root,
                                .empty_folder = tool->empty_folder, .stopping = tool->stopping};
    struct process_result run;
    struct error err;
    const char *folder;
    bool stuck;

    for (size_t i = 0; tool->arguments[i]; i++)
        argv[i + 1] = tool->arguments[i] == tool_device ? result->device : tool->arguments[i];
    if (tool->empty_folder && scratch_find(0, &folder, &err) < 0) {
        tool_conclude(result, TOOL_SKIPPED, TOOL_NOT_RUN, "%s", err.text);
        return false;
    }
    if (process_run(&spec, &run, &err) < 0) {
        tool_fail(result, TOOL_ERROR, err.text);
        return false;
    }
    tool_judge(tool, session->facts, &run, result);
    stuck = run.stuck;
    process_result_free(&run);
    return stuck;
}

static void forget_outcome(struct tool_result *result)
{
    while (result->value_count)
        schema_free(&tool_value_schema, &result->values[--result->value_count]);
    free(result->detail);
    result->detail = NULL;
}

/* As run_once, and again for an outcome that may not last. */
static bool run_tool(const struct session *session, const struct tool *tool,
                     struct tool_result *result)
{
    static const int most_runs[TOOL_REASON_COUNT] = {
        [TOOL_ERROR] = 2, [TOOL_BAD_OUTPUT] = 2, [TOOL_UNSUPPORTED] = 2, [TOOL_BUSY] = 3};

    for (int runs = 1; !run_once(session, tool, result); runs++) {
        int pause_ms = result->reason == TOOL_BUSY ? session->limit_ms / BUSY_PAUSES_A_LIMIT : 0;

        if (runs >= most_runs[result->reason] || clock_now_ms() + pause_ms > session->last_start_ms)
            return false;
        poll(NULL, 0, pause_ms);
        forget_outcome(result);
    }
    return true;
}

static void run_card(const struct session *session, int card)
{
    bool stuck = false;
    struct error doubt;

    for (size_t i = 0; i < session->plan.job_count; i++) {
        const struct tool_job *job = &session->plan.jobs[i];
        struct tool_result *result = &session->results->tools[job->result];

        if (job->card != card)
            continue;
        if (job->tool->needs_root && !session->has_root)
            tool_conclude(result, TOOL_SKIPPED, TOOL_NEEDS_ROOT,
                          "needs root, or sudo without a password (%s)", session->root_err.text);
        else if (job->tool->needs_root && root_check_program(result->program, &doubt) < 0)
            tool_conclude(result, TOOL_SKIPPED, TOOL_NEEDS_ROOT, "not run through sudo: %s",
                          doubt.text);
        else if (stuck)
            tool_conclude(result, TOOL_SKIPPED, TOOL_NOT_RUN, "an earlier tool cannot be killed");
        else if (clock_now_ms() > session->last_start_ms)
            tool_conclude(result, TOOL_SKIPPED, TOOL_NOT_RUN, "earlier tools took all the time");
        else
            stuck = run_tool(session, job->tool, result);
    }
}

static void *run_next_cards(void *argument)
{
    struct session *session = argument;

    for (int card; (card = session->next_card++) < session->plan.card_count;)
        run_card(session, card);
    return NULL;
}

/* This thread takes cards too, so the work is done even if no other can be started. */
static void run_cards(struct session *session)
{
    pthread_t helpers[CARDS_AT_ONCE - 1];
    int count = 0;

    while (count + 1 < session->plan.card_count && count + 1 < CARDS_AT_ONCE &&
           pthread_create(&helpers[count], NULL, run_next_cards, session) == 0)
        count++;
    run_next_cards(session);
    while (count > 0)
        pthread_join(helpers[--count], NULL);
}

static bool plan_needs_root(const struct tool_plan *plan)
{
    for (size_t i = 0; i < plan->job_count; i++)
        if (plan->jobs[i].tool->needs_root)
            return true;
    return false;
}

void tools_run(const struct node_facts *facts, struct root_access *access, int limit_ms,
               struct tool_results *out)
{
    struct session session = {
        .facts = facts,
        .results = out,
        .limit_ms = limit_ms,
        .last_start_ms = clock_now_ms() + (int64_t)TOOLS_LIMITS_IN_ALL * limit_ms,
    };

    schema_init(&tool_results_schema, out);
    tool_plan_make(facts, out, &session.plan);
    if (plan_needs_root(&session.plan))
        session.has_root = root_check(access, &session.root_err) == 0;
    run_card(&session, UNKNOWN); /* First and alone, since mst opens every card. */
    run_cards(&session);
    free(session.plan.jobs);
}
