/* The real railcheck against one process that plays every agent: see docs/fleet.md. */
#include <errno.h>
#include <ftw.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "tests/fleet/allocation.h"
#include "tests/fleet/subject.h"
#include "tests/fleet/truth.h"

enum {
    STATUS_USAGE = 2,
    OPEN_FOLDERS_MAX = 16,
};

static const char usage[] =
    "usage: scripted-fleet NODES [NAME=VALUE...] [OPTION...] [-- [rerun] RAILCHECK_OPTION...]\n"
    "\n"
    "Runs a campaign on scripted agents, prints what railcheck cost, and exits as railcheck did.\n"
    "NAME=VALUE sets the model, as in spread=5 or dead=3: see docs/fleet.md. RAILCHECK names\n"
    "another program than that of this build.\n"
    "\n"
    "  --speed N       run the model's clock N times as fast\n"
    "  --cpu SHARE     give railcheck only that share of a core\n"
    "  --fsync-ms N    make each of its fsyncs take so long\n"
    "  --nfs           make its database seem to be on NFS\n"
    "  --patient       let no agent give up on a railcheck that is silent\n"
    "  --upload        let it upload its real agent, and not a few bytes\n"
    "  --all-counters  give each port the twin's 61 counters, and not 48\n"
    "  --under COMMAND start it under a command, such as 'perf record -g'\n"
    "  --capture DIR   keep what each agent read and wrote\n"
    "  --record FILE   write the cost, and what was planted, as JSON\n";

struct bed {
    struct scenario scenario;
    struct agents_options agents_options;
    struct subject_options subject_options;
    enum counter_set counters;
    bool uploads;
    const char *record;
    char **rest; /* for railcheck; ends with NULL */

    struct cluster *cluster;
    struct agents *agents;
    struct allocation *allocation;
    struct subject_cost cost;
};

static int read_number(const char *name, const char *text, double least, double most, double *out,
                       struct error *err)
{
    char *end;

    *out = strtod(text, &end);
    if (end == text || *end || !(*out >= least && *out <= most))
        return error_set(err, "%s takes a number from %g to %g", name, least, most);
    return 0;
}

static int set_model(struct bed *bed, const char *word, struct error *err)
{
    char *setting = xasprintf("%s%s", bed->scenario.nodes ? "" : "nodes=", word);
    int status = scenario_set(&bed->scenario, setting, err);

    free(setting);
    return status;
}

static int take_option(struct bed *bed, int option, struct error *err)
{
    double number = 0;
    int status = 0;

    switch (option) {
    case 1:
        return set_model(bed, optarg, err);
    case 's':
        return read_number("--speed", optarg, 1, 1e4, &bed->agents_options.speed, err);
    case 'c':
        return read_number("--cpu", optarg, 0.001, 1, &bed->subject_options.cpu_share, err);
    case 'f':
        status = read_number("--fsync-ms", optarg, 1, 1e4, &number, err);
        bed->subject_options.fsync_ms = status < 0 ? 0 : (int)number;
        return status;
    case 'w':
        for (char *rest = optarg, *word; (word = strsep(&rest, " "));)
            strings_add(&bed->subject_options.command, word);
        return 0;
    case 'n':
        bed->subject_options.on_nfs = true;
        return 0;
    case 't':
        bed->agents_options.patient = true;
        return 0;
    case 'u':
        bed->uploads = true;
        return 0;
    case 'a':
        bed->counters = COUNTERS_ALL;
        return 0;
    case 'p':
        bed->agents_options.capture = optarg;
        return 0;
    case 'r':
        bed->record = optarg;
        return 0;
    default:
        return error_set(err, "%s", usage);
    }
}

static int read_arguments(int count, char **words, struct bed *bed, struct error *err)
{
    static const struct option options[] = {
        {"speed", true, NULL, 's'},    {"cpu", true, NULL, 'c'},
        {"fsync-ms", true, NULL, 'f'}, {"nfs", false, NULL, 'n'},
        {"upload", false, NULL, 'u'},  {"all-counters", false, NULL, 'a'},
        {"under", true, NULL, 'w'},    {"capture", true, NULL, 'p'},
        {"record", true, NULL, 'r'},   {"help", false, NULL, 'h'},
        {"patient", false, NULL, 't'}, {NULL},
    };

    for (int option; (option = getopt_long(count, words, "-", options, NULL)) != -1;)
        if (take_option(bed, option, err) < 0)
            return -1;
    bed->rest = words + optind;
    return bed->scenario.nodes ? 0 : error_set(err, "%s", usage);
}

/* Any file will do for an agent that is never run, and srun's stand-in is a small one. */
static void make_command(struct bed *bed, const char *folder)
{
    struct strings *command = &bed->subject_options.command;
    const char *program = getenv("RAILCHECK");
    char *database = xasprintf("%s/railcheck.db", folder), **rest = bed->rest;

    strings_add(command, program ? program : FLEET_RAILCHECK);
    strings_add(command, *rest && text_equal(*rest, "rerun") ? *rest++ : "run");
    strings_add(command, "--via=slurm");
    if (!bed->uploads)
        strings_add(command, "--agent=" FLEET_SOURCES "/slurm/sinfo");
    while (*rest)
        strings_add(command, *rest++);
    setenv("RAILCHECK_DB", database, 0);
    free(database);
}

/* railcheck wants two files for each node, and a sixteenth of its limit and a few more besides. */
static void fit_file_limit(struct bed *bed)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    bed->agents_options.drops_logs = bed->subject_options.parks_logs =
        (2 * (rlim_t)bed->scenario.nodes + 128) * 16 / 15 > limit.rlim_max;
}

static void on_subject_ended(void *user, const struct subject_cost *cost)
{
    struct bed *bed = user;

    bed->cost = *cost;
    agents_stop(bed->agents);
    allocation_stop(bed->allocation);
}

static double own_cpu_s(void)
{
    struct timespec used = {0};

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static int report(const struct bed *bed, const struct traffic *traffic, struct error *err)
{
    const struct subject_cost *cost = &bed->cost;
    struct agents_tally tally = agents_tally(bed->agents);
    double nodes = bed->scenario.nodes, cpu_s = cost->user_s + cost->system_s;
    double total_s = (double)(cost->end_ms - cost->start_ms) / 1e3;
    double campaign_s = tally.logins ? (double)(cost->end_ms - tally.last_login_ms) / 1e3 : 0;
    json_t *json;
    int status = 0;

    fprintf(stderr,
            "fleet: %d nodes, %d logins, %d agents gave up on railcheck, exit status %d\n"
            "fleet: CPU       %.2f s (%.2f user, %.2f system), %.2f ms a node\n"
            "fleet: memory    %.1f MB at the peak, %.1f KB a node\n"
            "fleet: received  %.1f MB, %.1f KB a node; sent %.1f KB a node\n"
            "fleet: time      %.1f s from the last login, %.1f s in all; the fleet's CPU %.2f s\n",
            bed->scenario.nodes, tally.logins, tally.gave_up, cost->status, cpu_s, cost->user_s,
            cost->system_s, cpu_s * 1e3 / nodes, (double)cost->peak_kb / 1024,
            (double)cost->peak_kb / nodes, (double)tally.bytes_sent / (1 << 20),
            (double)tally.bytes_sent / 1024 / nodes, (double)tally.bytes_received / 1024 / nodes,
            campaign_s, total_s, own_cpu_s());
    if (bed->subject_options.fsync_ms)
        fprintf(stderr, "fleet: fsyncs    %ld\n", cost->fsyncs);
    if (!bed->record)
        return 0;
    json = truth_describe(bed->cluster, traffic);
    json_object_set_new(json, "cost",
                        json_pack("{sf, sI, sI, sI, sf, sf, sf, sI, si}", "cpu_s", cpu_s, "peak_kb",
                                  (json_int_t)cost->peak_kb, "received_bytes",
                                  (json_int_t)tally.bytes_sent, "sent_bytes",
                                  (json_int_t)tally.bytes_received, "campaign_s", campaign_s,
                                  "total_s", total_s, "fleet_cpu_s", own_cpu_s(), "fsyncs",
                                  (json_int_t)cost->fsyncs, "gave_up", tally.gave_up));
    if (json_dump_file(json, bed->record, JSON_INDENT(1)) < 0)
        status = error_errno(err, errno, "%s", bed->record);
    json_decref(json);
    return status;
}

static int play(struct bed *bed, const char *folder, struct error *err)
{
    struct traffic *traffic = traffic_create(bed->cluster);
    struct answers *answers = answers_create(bed->cluster, traffic, bed->counters);
    uv_loop_t *loop = uv_default_loop();
    int status;

    fit_file_limit(bed);
    make_command(bed, folder);
    bed->agents = agents_create(loop, bed->cluster, answers, &bed->agents_options);
    status = allocation_create(loop, bed->cluster, bed->agents, folder, &bed->allocation, err);
    if (status == 0)
        status = subject_start(loop, &bed->subject_options, on_subject_ended, bed, err);
    if (status < 0)
        allocation_stop(bed->allocation);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    if (status == 0)
        status = report(bed, traffic, err);
    allocation_destroy(bed->allocation);
    agents_destroy(bed->agents);
    answers_destroy(answers);
    traffic_destroy(traffic);
    return status;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place)
{
    (void)about, (void)type, (void)place;
    return remove(path);
}

static int play_in_folder(struct bed *bed, struct error *err)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = xasprintf("%s/scripted-fleet.XXXXXX", temporary ? temporary : "/tmp");
    int status;

    if (mkdtemp(folder)) {
        status = play(bed, folder, err);
        nftw(folder, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
    } else {
        status = error_errno(err, errno, "%s", folder);
    }
    free(folder);
    return status;
}

int main(int argc, char **argv)
{
    struct bed bed = {scenario_default(0), .agents_options.speed = 1, .counters = COUNTERS_USUAL};
    struct error err;

    signal(SIGPIPE, SIG_IGN);
    if (read_arguments(argc, argv, &bed, &err) < 0 ||
        cluster_create(&bed.scenario, &bed.cluster, &err) < 0 || play_in_folder(&bed, &err) < 0) {
        fprintf(stderr, "scripted-fleet: %s\n", err.text);
        bed.cost.status = STATUS_USAGE;
    }
    cluster_destroy(bed.cluster);
    strings_free(&bed.subject_options.command);
    return bed.cost.status;
}
