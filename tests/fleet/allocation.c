#include "tests/fleet/allocation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/hostlist.h"
#include "tests/fleet/machine.h"

#define JOB_ID "4711"

enum {
    STEP_BYTES_MAX = 16 << 20
};

struct allocation {
    uv_poll_t launch;
    int launch_fd;
    int running_fd; /* srun ends when this is closed */
    struct agents *agents;
    char *step_path;
};

/* Empties `text`. */
static int write_file(const char *folder, const char *name, struct buffer *text, struct error *err)
{
    char *path = xasprintf("%s/%s", folder, name);
    FILE *file = fopen(path, "we");
    int status = 0;

    if (file)
        fputs(buffer_text(text), file);
    if (!file || fclose(file) != 0)
        status = error_errno(err, errno, "%s", path);
    buffer_free(text);
    free(path);
    return status;
}

static void describe_topology(const struct cluster *cluster, const struct strings *names,
                              struct buffer *out)
{
    struct strings *groups = xcalloc((size_t)cluster->group_count, sizeof *groups);

    for (size_t i = 0; i < names->count; i++)
        strings_add(&groups[cluster->nodes[i].group], names->items[i]);
    for (int i = 0; i < cluster->group_count; i++) {
        char *list = hostlist_fold(&groups[i], 0);

        buffer_printf(out, "SwitchName=group%d Level=0 LinkSpeed=1 Nodes=%s\n", i, list);
        strings_free(&groups[i]);
        free(list);
    }
    free(groups);
}

static int write_answers(const struct cluster *cluster, const char *folder, struct error *err)
{
    static const char *const files[] = {"job", "config", "topology", "nodes", "started"};
    struct buffer texts[COUNT_OF(files)] = {0};
    struct strings names = {0};
    int status = 0;
    char *list;

    for (int i = 0; i < cluster->scenario.nodes; i++) {
        char *name = machine_name(cluster, i);

        buffer_printf(&texts[3], "%s %s %s\n", name, name, name);
        buffer_printf(&texts[4], "railcheck-task: %s started\n", name);
        strings_add(&names, name);
        free(name);
    }
    if (cluster->scenario.leaves == LEAVES_GIVEN)
        describe_topology(cluster, &names, &texts[2]);
    list = hostlist_fold(&names, 0);
    buffer_printf(&texts[0],
                  "JobId=" JOB_ID " JobName=fleet\n   JobState=RUNNING Reason=None\n"
                  "   NodeList=%s\n",
                  list);
    buffer_printf(&texts[1], "Configuration data\nSrunPortRange           = 0-0\n");
    for (size_t i = 0; i < COUNT_OF(files); i++)
        status |= write_file(folder, files[i], &texts[i], err);
    strings_free(&names);
    free(list);
    return status;
}

/* `words` holds "CALL_KEY ANSWER_KEY" and then srun's arguments, each with its NUL. */
static int read_step(struct buffer *words, struct step *step, struct error *err)
{
    static const char nodelist[] = "--nodelist=", size[] = " n=";
    char *keys = words->data;

    for (char *word = keys; word < END_OF(words->data, words->length); word += strlen(word) + 1) {
        if (text_starts_with(word, nodelist) &&
            hostlist_expand(word + strlen(nodelist), NODES_MAX, &step->nodes, err) < 0)
            return -1;
        if (*word && !word[strspn(word, "0123456789")])
            step->port = (int)strtol(word, NULL, 10);
        if (strstr(word, size))
            step->upload_bytes = strtoul(strstr(word, size) + strlen(size), NULL, 10);
    }
    step->call_key = strsep(&keys, " ");
    step->answer_key = keys;
    if (!keys || !step->nodes.count || !step->port || !step->upload_bytes)
        return error_set(err, "srun was not given keys, nodes, a port and the agent's size");
    return 0;
}

static void end_step(void *user)
{
    struct allocation *allocation = user;

    if (allocation->running_fd >= 0)
        close(allocation->running_fd);
    allocation->running_fd = -1;
}

static void on_launch(uv_poll_t *poll, int status, int events)
{
    struct allocation *allocation = poll->data;
    struct buffer words = {0};
    struct step step = {0};
    struct error err;

    (void)status, (void)events;
    if (read(allocation->launch_fd, &(char){0}, 1) != 1)
        return;
    if (file_read(allocation->step_path, STEP_BYTES_MAX, &words, &err) < 0 ||
        read_step(&words, &step, &err) < 0 ||
        agents_launch(allocation->agents, &step, end_step, allocation, &err) < 0) {
        fprintf(stderr, "scripted-fleet: %s\n", err.text);
        agents_stop(allocation->agents);
        end_step(allocation);
    }
    strings_free(&step.nodes);
    buffer_free(&words);
}

/* Opened both ways, a pipe neither blocks nor ends while the stand-in comes and goes. */
static int open_pipe(const char *folder, const char *name, struct error *err)
{
    char *path = xasprintf("%s/%s", folder, name);
    int fd = mkfifo(path, 0600) < 0 ? -1 : open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        error_errno(err, errno, "%s", path);
    free(path);
    return fd;
}

int allocation_create(uv_loop_t *loop, const struct cluster *cluster, struct agents *agents,
                      const char *folder, struct allocation **out, struct error *err)
{
    const char *old_path = getenv("PATH");
    struct allocation *allocation;
    int launch_fd, running_fd;
    char *path;

    if (write_answers(cluster, folder, err) < 0 ||
        (launch_fd = open_pipe(folder, "launch", err)) < 0)
        return -1;
    if ((running_fd = open_pipe(folder, "running", err)) < 0) {
        close(launch_fd);
        return -1;
    }
    allocation = xcalloc(1, sizeof *allocation);
    *allocation = (struct allocation){.launch_fd = launch_fd,
                                      .running_fd = running_fd,
                                      .agents = agents,
                                      .step_path = xasprintf("%s/step", folder)};
    uv_poll_init(loop, &allocation->launch, launch_fd);
    allocation->launch.data = allocation;
    uv_poll_start(&allocation->launch, UV_READABLE, on_launch);
    path = xasprintf(FLEET_SOURCES "/slurm:%s", old_path ? old_path : "/usr/bin:/bin");
    setenv("PATH", path, 1);
    setenv("FLEET_FOLDER", folder, 1);
    setenv("SLURM_JOB_ID", JOB_ID, 1);
    free(path);
    *out = allocation;
    return 0;
}

void allocation_stop(struct allocation *allocation)
{
    if (!allocation)
        return;
    uv_close((uv_handle_t *)&allocation->launch, NULL);
    end_step(allocation);
}

void allocation_destroy(struct allocation *allocation)
{
    if (!allocation)
        return;
    close(allocation->launch_fd);
    free(allocation->step_path);
    free(allocation);
}
