#include "lifecycle/schedulers.h"

#include <stdlib.h>

#include "common/hostlist.h"
#include "common/string_map.h"
#include "inventory/inventory.h"
#include "inventory/select.h"
#include "lifecycle/output.h"
#include "transport/kube/pods.h"
#include "transport/slurm/job.h"

static int slurm_list_nodes(const struct transport_options *login, struct roster *out,
                            struct error *err)
{
    struct slurm_job job;
    int status = slurm_job_read(login, &job, err);

    for (size_t i = 0; status == 0 && i < job.nodes.count; i++)
        *APPEND(out->nodes, out->node_count) = (struct roster_node){
            .id = xstrdup(job.nodes.items[i]), .host = xstrdup(job.nodes.items[i])};
    slurm_job_free(&job);
    return status;
}

static bool has_groups(const struct roster *roster)
{
    for (size_t i = 0; i < roster->node_count; i++)
        if (roster->nodes[i].group)
            return true;
    return false;
}

static void take_groups(struct roster *roster)
{
    struct buffer text = {0};
    struct error err;

    /* Without a topology plugin, scontrol prints nothing. */
    if (slurm_read_topology(&text, &err) < 0 ||
        (text.length && *text_trim(text.data) &&
         inventory_apply_topology("scontrol show topology", text.data, roster, &err) < 0))
        output_say("going on without switch groups: %s", err.text);
    buffer_free(&text);
}

static int slurm_place_nodes(const struct transport_options *login, struct roster *roster,
                             struct strings *strays, struct error *err)
{
    struct slurm_job job;
    int status = slurm_job_read(login, &job, err);

    for (size_t i = 0; status == 0 && i < roster->node_count; i++) {
        struct roster_node *node = &roster->nodes[i];
        const char *name = node->host ? slurm_job_find(&job, node->host) : NULL;

        if (name && !node->name)
            node->name = xstrdup(name);
        if (!name && !node->provision_error)
            strings_add(strays, node->id);
    }
    if (status == 0 && !has_groups(roster))
        take_groups(roster);
    slurm_job_free(&job);
    return status;
}

/* A selected pod goes by its Kubernetes node, which outlives it. */
struct selection {
    struct kube_pods pods;
    struct string_map by_name, by_node; /* to a place in `pods` */
};

static const struct kube_pod *find(const struct selection *s, const struct string_map *map,
                                   const char *key)
{
    size_t place = key ? string_map_get(map, key, SIZE_MAX) : SIZE_MAX;

    return place != SIZE_MAX ? &s->pods.items[place] : NULL;
}

/* A pod that does not run stands for its node only where no other does, so that it is reported. */
static int index_by_node(struct selection *s, size_t place, struct error *err)
{
    const struct kube_pod *pod = &s->pods.items[place], *other = find(s, &s->by_node, pod->node);

    if (other && other->running && pod->running)
        return error_set(
            err, "--selector chooses both %s and %s on node %s; narrow it to one pod a node",
            other->name, pod->name, pod->node);
    if (pod->node && (!other || pod->running))
        string_map_set(&s->by_node, pod->node, place);
    return 0;
}

/* Free it either way. */
static int selection_read(const struct transport_options *login, struct selection *s,
                          struct error *err)
{
    int status = kube_pods_read(login, &s->pods, err);

    for (size_t i = 0; status == 0 && i < s->pods.count; i++) {
        string_map_set(&s->by_name, s->pods.items[i].name, i);
        if (login->kube.selector)
            status = index_by_node(s, i, err);
    }
    if (status == 0 && login->kube.selector && s->pods.count == 0)
        return error_set(err, "no pod has the labels %s; check them and --namespace",
                         login->kube.selector);
    return status;
}

static void selection_free(struct selection *s)
{
    kube_pods_free(&s->pods);
    string_map_free(&s->by_name);
    string_map_free(&s->by_node);
}

static int compare_ids(const void *a, const void *b)
{
    return text_compare_natural(((const struct roster_node *)a)->id,
                                ((const struct roster_node *)b)->id);
}

static int kube_list_nodes(const struct transport_options *login, struct roster *out,
                           struct error *err)
{
    struct selection s = {0};
    int status = selection_read(login, &s, err);

    for (size_t i = 0; status == 0 && i < s.pods.count; i++) {
        const struct kube_pod *pod = &s.pods.items[i];

        if (!pod->node || find(&s, &s.by_node, pod->node) == pod)
            *APPEND(out->nodes, out->node_count) = (struct roster_node){
                .id = xstrdup(pod->node ? pod->node : pod->name), .host = xstrdup(pod->name)};
    }
    array_sort(out->nodes, out->node_count, sizeof *out->nodes, compare_ids);
    selection_free(&s);
    return status;
}

/* By its node first, since the pod of an earlier campaign may have been replaced. */
static bool place_node(const struct selection *s, struct roster_node *node)
{
    const struct kube_pod *pod = find(s, &s->by_node, node->name ? node->name : node->id);

    if (!pod && !(pod = find(s, &s->by_name, node->host)))
        return false;
    free(node->host);
    free(node->name);
    node->host = xstrdup(pod->name);
    node->name = xstrdup(pod->node);
    return true;
}

static int kube_place_nodes(const struct transport_options *login, struct roster *roster,
                            struct strings *strays, struct error *err)
{
    struct selection s = {0};
    int status = selection_read(login, &s, err);

    for (size_t i = 0; status == 0 && i < roster->node_count; i++)
        if (!place_node(&s, &roster->nodes[i]) && login->kube.selector)
            strings_add(strays, roster->nodes[i].id);
    selection_free(&s);
    if (status == 0 || login->kube.selector)
        return status;
    /* A role may allow exec in named pods, and no listing. */
    output_say("going on without the names of the pods' nodes: %s", err->text);
    return 0;
}

bool schedulers_have_nodes(const struct options *options)
{
    const struct transport_options *login = &options->login;

    return options->provision.launch <= 0 &&
           (login->via == VIA_SLURM || (login->via == VIA_KUBECTL && login->kube.selector));
}

int schedulers_list_nodes(const struct options *options, struct roster *out, struct error *err)
{
    return options->login.via == VIA_SLURM ? slurm_list_nodes(&options->login, out, err)
                                           : kube_list_nodes(&options->login, out, err);
}

static int check_options(const struct transport_options *login, struct error *err)
{
    const char *given = login->kube.selector    ? "--selector"
                        : login->kube.namespace ? "--namespace"
                        : login->kube.container ? "--container"
                        : login->kube.context   ? "--context"
                                                : NULL;

    return given && login->via != VIA_KUBECTL ? error_set(err, "%s needs --via kubectl", given) : 0;
}

static int refuse_strays(enum via via, struct strings *ids, struct error *err)
{
    char *names = hostlist_fold(ids, INVENTORY_NOTE_WIDTH);

    error_set(err, "%s: %s; correct the names, or leave them out with -x",
              via == VIA_SLURM ? "not in the Slurm allocation"
                               : "neither a pod that --selector chooses nor the node of one",
              names);
    free(names);
    return -1;
}

int schedulers_place_nodes(const struct options *options, enum stray_nodes strays,
                           struct roster *roster, struct error *err)
{
    const struct transport_options *login = &options->login;
    struct strings ids = {0};
    int status = strays == STRAYS_REFUSED ? check_options(login, err) : 0;

    if (status < 0 || options->provision.launch > 0)
        return status;
    if (login->via == VIA_SLURM)
        status = slurm_place_nodes(login, roster, &ids, err);
    else if (login->via == VIA_KUBECTL)
        status = kube_place_nodes(login, roster, &ids, err);
    if (status == 0 && ids.count && strays == STRAYS_REFUSED)
        status = refuse_strays(login->via, &ids, err);
    strings_free(&ids);
    return status;
}
