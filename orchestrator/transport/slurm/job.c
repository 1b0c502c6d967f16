#include "transport/slurm/job.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/hostlist.h"
#include "model/roster.h"
#include "transport/capture.h"
#include "transport/child.h"

enum {
    ANSWER_MS = 60000,
    USUAL_TIMEOUT_S = 10,
    USUAL_TREE_WIDTH = 16,
    PORT_MAX = 65535
};

/* `words` ends with NULL. */
static int ask(const char *const *words, struct buffer *out, struct error *err)
{
    struct strings command = {0};
    int status;

    child_add_words(&command, words);
    status = capture_output(&command, ANSWER_MS, out, err);
    strings_free(&command);
    return status < 0 ? error_prefix(err, "%s", words[0]) : 0;
}

/* The value in "NAME=VALUE" or "NAME   = VALUE", to the end of the text; "" if there is none. */
static const char *value_of(const struct buffer *text, const char *name)
{
    const char *found = strstr(buffer_text(text), name);

    return found ? found + strlen(name) + strspn(found + strlen(name), " =") : "";
}

static int take_nodes(struct slurm_job *job, const struct buffer *text, struct error *err)
{
    const char *state = value_of(text, "\n   JobState="), *nodes = value_of(text, "\n   NodeList=");
    char *list;
    int status;

    if (!text_starts_with(state, "RUNNING"))
        return error_set(err, "it is %.*s, not RUNNING", (int)strcspn(state, " \n"), state);
    list = xstrndup(nodes, strcspn(nodes, " \n"));
    status = hostlist_expand(list, ROSTER_NODES_MAX, &job->nodes, err);
    free(list);
    return status;
}

/* Unlike squeue, scontrol has no variables that filter or reshape its answer. */
static int read_nodes(struct slurm_job *job, struct error *err)
{
    const char *const words[] = {"scontrol", "--all", "show", "job", job->id, NULL};
    char *head = xasprintf("\nJobId=%s ", job->id);
    struct buffer text = {0};
    int status = ask(words, &text, err);
    /* The id of an array's last task is also the array's, and brings all of its tasks. */
    const char *own = strstr(buffer_text(&text), head);

    if (own)
        buffer_consume(&text, (size_t)(own - text.data));
    if (status == 0)
        status = take_nodes(job, &text, err);
    free(head);
    buffer_free(&text);
    return status;
}

static int64_t setting(const struct buffer *config, const char *name, int usual)
{
    long value = strtol(value_of(config, name), NULL, 10);

    return value > 0 && value <= UINT16_MAX ? value : usual;
}

/*
 * A launch passes down a tree of nodes. Slurm goes round a silent one only when the time for all
 * below it is up, which it reckons as two timeouts for each level.
 */
static int64_t launch_time_ms(const struct buffer *config, size_t nodes)
{
    int64_t hop_s = setting(config, "\nMessageTimeout", USUAL_TIMEOUT_S) +
                    setting(config, "\nBatchStartTimeout", USUAL_TIMEOUT_S);
    int64_t width = setting(config, "\nTreeWidth", USUAL_TREE_WIDTH), levels = 1;

    for (int64_t reach = width; width > 1 && reach < (int64_t)nodes; reach *= width)
        levels++;
    return 2 * levels * hop_s * 1000;
}

static int read_config(struct slurm_job *job, struct error *err)
{
    struct buffer text = {0};
    int status = ask((const char *[]){"scontrol", "show", "config", NULL}, &text, err);
    char *dash;
    long first = strtol(value_of(&text, "\nSrunPortRange"), &dash, 10);
    long last = *dash == '-' ? strtol(dash + 1, NULL, 10) : 0;

    if (first > 0 && first <= last && last <= PORT_MAX)
        job->ports = (struct port_range){(int)first, (int)last};
    job->launch_ms = launch_time_ms(&text, job->nodes.count);
    buffer_free(&text);
    return status;
}

static void add_alias(json_t *aliases, const char *alias, const char *node)
{
    const json_t *known = alias ? json_object_get(aliases, alias) : NULL;

    if (alias && !text_equal(json_string_value(known), node))
        json_object_set_new(aliases, alias, known ? json_null() : json_string(node));
}

/* A site may hide its nodes (PrivateData). They then go by their NodeName alone. */
static void read_aliases(struct slurm_job *job)
{
    json_t *aliases = json_object();
    struct buffer text = {0};
    struct error ignored;

    ask((const char *[]){"sinfo", "--all", "--noheader", "--Node", "--format=%N %n %o", NULL},
        &text, &ignored);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        const char *node = strsep(&line, " ");

        while (line && json_object_get(job->names, node))
            add_alias(aliases, strsep(&line, " "), node);
    }
    json_object_update_missing(job->names, aliases);
    json_decref(aliases);
    buffer_free(&text);
}

int slurm_job_read(const struct transport_options *options, struct slurm_job *out,
                   struct error *err)
{
    const char *id = options->slurm_job ? options->slurm_job : getenv("SLURM_JOB_ID");

    *out = (struct slurm_job){.id = xstrdup(id), .names = json_object()};
    if (!id || !*id)
        return error_set(err, "--via slurm needs an allocation: run it under salloc or sbatch, "
                              "set SLURM_JOB_ID, or have `run` make one with --launch N");
    if (id[strspn(id, "0123456789")])
        return error_set(err, "\"%.40s\" is not the id of a Slurm job; correct SLURM_JOB_ID", id);
    if (read_nodes(out, err) < 0 || read_config(out, err) < 0)
        return error_prefix(err, "cannot use Slurm job %s", id);
    for (size_t i = 0; i < out->nodes.count; i++)
        json_object_set_new(out->names, out->nodes.items[i], json_string(out->nodes.items[i]));
    read_aliases(out);
    return 0;
}

const char *slurm_job_find(const struct slurm_job *job, const char *host)
{
    return json_string_value(json_object_get(job->names, host));
}

void slurm_job_free(struct slurm_job *job)
{
    free(job->id);
    strings_free(&job->nodes);
    json_decref(job->names);
    *job = (struct slurm_job){0};
}

int slurm_read_topology(struct buffer *out, struct error *err)
{
    return ask((const char *[]){"scontrol", "show", "topology", NULL}, out, err);
}
