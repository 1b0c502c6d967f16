#include "transport/kube/pods.h"

#include <jansson.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "transport/capture.h"
#include "transport/child.h"

void kube_command(const struct transport_options *options, struct strings *out)
{
    strings_add(out, "kubectl");
    if (options->kube.context)
        strings_addf(out, "--context=%s", options->kube.context);
    if (options->kube.namespace)
        strings_addf(out, "--namespace=%s", options->kube.namespace);
}

void kube_list_command(const struct transport_options *options, struct strings *out)
{
    kube_command(options, out);
    child_add_words(out, (const char *[]){"get", "pods", "--output=json", NULL});
    if (options->kube.selector)
        strings_addf(out, "--selector=%s", options->kube.selector);
}

/* A pod also loses Ready when its node does, but then keeps ContainersReady. */
static bool is_unready(json_t *conditions)
{
    bool unready = false;

    for (size_t i = 0; i < json_array_size(conditions); i++) {
        const char *type = NULL, *status = NULL;

        json_unpack(json_array_get(conditions, i), "{s:s, s:s}", "type", &type, "status", &status);
        if (!text_equal(type, "Ready") && !text_equal(type, "ContainersReady"))
            continue;
        if (text_equal(status, "True"))
            return false;
        unready = true;
    }
    return unready;
}

static int take_pod(json_t *json, struct kube_pods *out, struct error *err)
{
    const char *name, *node = NULL, *phase = NULL;
    json_t *deleted = NULL, *conditions = NULL;
    bool running;

    if (json_unpack(json, "{s:{s:s, s?o}, s?{s?s}, s?{s?s, s?o}}", "metadata", "name", &name,
                    "deletionTimestamp", &deleted, "spec", "nodeName", &node, "status", "phase",
                    &phase, "conditions", &conditions) < 0)
        return error_set(err, "item %zu of its answer is not a pod", out->count + 1);
    running = text_equal(phase, "Running") && !json_is_string(deleted);
    *APPEND(out->items, out->count) =
        (struct kube_pod){xstrdup(name), node && *node ? xstrdup(node) : NULL, running,
                          running && is_unready(conditions)};
    return 0;
}

int kube_pods_parse(const struct buffer *text, struct kube_pods *out, struct error *err)
{
    json_t *list = json_loadb(buffer_text(text), text->length, 0, NULL);
    const json_t *items = json_object_get(list, "items");
    int status = 0;

    *out = (struct kube_pods){0};
    if (text_equal(json_string_value(json_object_get(list, "kind")), "Pod"))
        status = take_pod(list, out, err);
    else if (!json_is_array(items))
        status = error_set(err, "its answer is not a list in JSON");
    for (size_t i = 0; status == 0 && i < json_array_size(items); i++)
        status = take_pod(json_array_get(items, i), out, err);
    json_decref(list);
    return status;
}

int kube_pods_read(const struct transport_options *options, struct kube_pods *out,
                   struct error *err)
{
    struct strings command = {0};
    struct buffer text = {0};
    int status;

    *out = (struct kube_pods){0};
    kube_list_command(options, &command);
    status = capture_output(&command, KUBE_ANSWER_MS, &text, err);
    if (status == 0)
        status = kube_pods_parse(&text, out, err);
    strings_free(&command);
    buffer_free(&text);
    return status < 0 ? error_prefix(err, "kubectl get pods") : 0;
}

void kube_pods_free(struct kube_pods *pods)
{
    for (size_t i = 0; i < pods->count; i++) {
        free(pods->items[i].name);
        free(pods->items[i].node);
    }
    free(pods->items);
    *pods = (struct kube_pods){0};
}
