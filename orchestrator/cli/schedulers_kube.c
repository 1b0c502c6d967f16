/* Nodes from pods. A selected pod goes by its Kubernetes node, which outlives it. */
#include <jansson.h>
#include <stdlib.h>

#include "cli/schedulers.h"
#include "common/alloc.h"
#include "transport/kube/pods.h"

struct selection {
    struct kube_pods pods;
    json_t *by_name, *by_node; /* -> a place in `pods` */
};

static const struct kube_pod *find(const struct selection *s, const json_t *map, const char *key)
{
    const json_t *place = key ? json_object_get(map, key) : NULL;

    return place ? &s->pods.items[json_integer_value(place)] : NULL;
}

/* A pod that does not run stands for its node only where no other does, so that it is reported. */
static int index_by_node(struct selection *s, size_t place, struct error *err)
{
    const struct kube_pod *pod = &s->pods.items[place], *other = find(s, s->by_node, pod->node);

    if (other && other->running && pod->running)
        return error_set(
            err, "--selector chooses both %s and %s on node %s; narrow it to one pod a node",
            other->name, pod->name, pod->node);
    if (pod->node && (!other || pod->running))
        json_object_set_new(s->by_node, pod->node, json_integer((json_int_t)place));
    return 0;
}

/* Free it either way. */
static int selection_read(const struct transport_options *login, struct selection *s,
                          struct error *err)
{
    int status = kube_pods_read(login, &s->pods, err);

    s->by_name = json_object();
    s->by_node = json_object();
    for (size_t i = 0; status == 0 && i < s->pods.count; i++) {
        json_object_set_new(s->by_name, s->pods.items[i].name, json_integer((json_int_t)i));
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
    json_decref(s->by_name);
    json_decref(s->by_node);
}

static int compare_ids(const void *a, const void *b)
{
    return text_compare_natural(((const struct roster_node *)a)->id,
                                ((const struct roster_node *)b)->id);
}

int kube_list_nodes(const struct transport_options *login, struct roster *out, struct error *err)
{
    struct selection s;
    int status = selection_read(login, &s, err);

    for (size_t i = 0; status == 0 && i < s.pods.count; i++) {
        const struct kube_pod *pod = &s.pods.items[i];

        if (!pod->node || find(&s, s.by_node, pod->node) == pod)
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
    const struct kube_pod *pod = find(s, s->by_node, node->name ? node->name : node->id);

    if (!pod && !(pod = find(s, s->by_name, node->host)))
        return false;
    free(node->host);
    free(node->name);
    node->host = xstrdup(pod->name);
    node->name = xstrdup(pod->node);
    return true;
}

int kube_place_nodes(const struct transport_options *login, struct roster *roster,
                     struct strings *strays, struct error *err)
{
    struct selection s;
    int status = selection_read(login, &s, err);

    for (size_t i = 0; status == 0 && i < roster->node_count; i++)
        if (!place_node(&s, &roster->nodes[i]) && login->kube.selector)
            strings_add(strays, roster->nodes[i].id);
    selection_free(&s);
    if (status == 0 || login->kube.selector)
        return status;
    /* A role may allow exec in named pods, and no listing. */
    schedulers_note("the names of the pods' nodes", err);
    return 0;
}
