#include "agent/ip/ip.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "agent/ip/iperf3.h"
#include "agent/ip/ping.h"
#include "agent/ip/rdmacm.h"
#include "agent/ip/tcp.h"
#include "agent/ip/ucx.h"
#include "agent/os/limits.h"
#include "agent/os/process.h"

static const struct ip_ops *const tests[IP_TEST_COUNT] = {
    [IP_PING] = &ping_ops,   [IP_PING_MTU] = &ping_ops, [IP_IPERF3] = &iperf3_ops,
    [IP_TCP] = &tcp_ops,     [IP_RPING] = &rping_ops,   [IP_UCMATOSE] = &ucmatose_ops,
    [IP_TAG_LAT] = &ucx_ops, [IP_TAG_BW] = &ucx_ops,
};

void ip_list_programs(struct ip_programs *out)
{
    *out = (struct ip_programs){0};
    for (enum ip_test test = 0; test < IP_TEST_COUNT; test++) {
        const char *program = tests[test]->program;
        const char *name = program ? program : ip_test_names[test];
        char *path = program ? program_find(program) : NULL;

        if ((path || !program) && !strings_contain(&out->names, name))
            strings_add(&out->names, name);
        free(path);
    }
}

static void start_results(struct ip_results *out, size_t count)
{
    *out = (struct ip_results){xcalloc(count, sizeof *out->lanes), count};
    for (size_t i = 0; i < count; i++)
        schema_init(&ip_result_schema, &out->lanes[i]);
}

static void blame_limits(struct ip_results *results)
{
    for (struct ip_result *lane = results->lanes;
         lane < END_OF(results->lanes, results->lane_count); lane++) {
        bool local = ip_symptom_is_local(lane->symptom) && lane->symptom != IP_UNSUPPORTED;
        char *limited = lane->symptom == IP_FINE ? NULL : limits_explain(lane->detail, local);

        if (limited)
            ip_result_fail(lane, IP_LIMITED, "%s", limited);
        free(limited);
    }
}

static int read_paths(const struct ip_step *step, bool driving, struct ip_path *paths,
                      struct error *err)
{
    const struct ip_ops *ops = tests[step->test];

    if (step->lane_count > IP_LANES_MAX)
        return error_set(err, "more than %d lanes", IP_LANES_MAX);
    if (step->duration_ms < 0 || step->duration_ms > IP_DURATION_MAX_MS)
        return error_set(err, "duration_ms is not from 0 to %d", IP_DURATION_MAX_MS);
    for (size_t i = 0; i < step->lane_count; i++) {
        const struct ip_lane *lane = &step->lanes[i];

        if (!lane->active)
            continue;
        if (ip_path_read(step, lane, &paths[i], err) < 0)
            return error_prefix(err, "lane %zu", i);
        if (ops->needs_rail && !lane->hca)
            return error_set(err, "lane %zu is on no rail", i);
        if (driving && ops->serve && lane->listener_count == 0)
            return error_set(err, "lane %zu names no port of the peer", i);
    }
    return 0;
}

/* sshd sets "CLIENT PORT SERVER PORT". */
static int login_port(void)
{
    const char *connection = getenv("SSH_CONNECTION");
    const char *last = connection ? strrchr(connection, ' ') : NULL;
    long port = last ? strtol(last, NULL, 10) : 0;

    return port > 0 && port <= UINT16_MAX ? (int)port : UNKNOWN;
}

int ip_serve(struct ip_service *service, const struct ip_step *step, struct ip_results *out,
             struct error *err)
{
    const struct ip_ops *ops = tests[step->test];
    struct ip_path paths[IP_LANES_MAX];
    struct ip_results earlier;

    if (read_paths(step, false, paths, err) < 0)
        return -1;
    ip_stop(service, &earlier);
    schema_free(&ip_results_schema, &earlier);
    *service = (struct ip_service){.test = step->test, .lane_count = step->lane_count};
    start_results(out, step->lane_count);
    /* In turn, so that no two lanes take the same port for free. */
    for (size_t i = 0; i < step->lane_count; i++) {
        if (!step->lanes[i].active || !ip_path_survey(&paths[i], &out->lanes[i]))
            continue;
        out->lanes[i].login_port = login_port();
        if (ops->serve)
            service->servers[i] = ops->serve(&paths[i], &out->lanes[i]);
        service->served[i] = out->lanes[i].symptom == IP_FINE;
    }
    blame_limits(out);
    return 0;
}

void ip_stop(struct ip_service *service, struct ip_results *out)
{
    start_results(out, service->lane_count);
    for (size_t i = 0; i < service->lane_count; i++) {
        if (service->servers[i])
            tests[service->test]->stop(service->servers[i], &out->lanes[i]);
        else
            out->lanes[i].listening = service->served[i];
    }
    blame_limits(out);
    *service = (struct ip_service){0};
}

struct driver {
    struct ip_path *path;
    struct ip_result *result;
    pthread_t thread;
    bool threaded;
};

static void *drive_lane(void *argument)
{
    struct driver *driver = argument;

    if (ip_path_survey(driver->path, driver->result))
        tests[driver->path->step->test]->drive(driver->path, driver->result);
    return NULL;
}

int ip_drive(const struct ip_step *step, struct ip_results *out, struct error *err)
{
    struct ip_path paths[IP_LANES_MAX];
    struct driver drivers[IP_LANES_MAX] = {0};

    if (read_paths(step, true, paths, err) < 0)
        return -1;
    start_results(out, step->lane_count);
    for (size_t i = 0; i < step->lane_count; i++) {
        int failure;

        if (!step->lanes[i].active)
            continue;
        drivers[i] = (struct driver){&paths[i], &out->lanes[i]};
        failure = pthread_create(&drivers[i].thread, NULL, drive_lane, &drivers[i]);
        drivers[i].threaded = failure == 0;
        if (failure)
            ip_result_fail(&out->lanes[i], IP_SETUP, "cannot start a thread: %s",
                           strerror(failure));
    }
    for (size_t i = 0; i < step->lane_count; i++)
        if (drivers[i].threaded)
            pthread_join(drivers[i].thread, NULL);
    blame_limits(out);
    return 0;
}
