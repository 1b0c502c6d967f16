#include "transport/kube/pods.h"

#include <jansson.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "transport/capture.h"

enum {
    ANSWER_MS = 120000
};

void kube_command(const struct transport_options *options, struct strings *out)
{
    strings_add(out, "kubectl");
    if (options->kube.context)
        strings_addf(out, "--context=%s", options->kube.context);
    if (options->kube.namespace)
        strings_addf(out, "--namespace=%s", options->kube.namespace);
}

static int take_pod(json_t *json, struct kube_pods *out, struct error *err)
{
    const char *name, *node = NULL, *phase = NULL;
    json_t *deleted = NULL;

    if (json_unpack(json, "{s:{s:s, s?o}, s?{s?s}, s?{s?s}}", "metadata", "name", &name,
                    "deletionTimestamp", &deleted, "spec", "nodeName", &node, "status", "phase",
                    &phase) < 0)
        return error_set(err, "item %zu of its answer is not a pod", out->count + 1);
    *APPEND(out->items, out->count) =
        (struct kube_pod){.name = xstrdup(name),
                          .node = node && *node ? xstrdup(node) : NULL,
                          .running = text_equal(phase, "Running") && !json_is_string(deleted)};
    return 0;
}

static int take_pods(const struct buffer *text, struct kube_pods *out, struct error *err)
{
    json_t *list = json_loadb(buffer_text(text), text->length, 0, NULL);
    const json_t *items = json_object_get(list, "items");
    int status = json_is_array(items) ? 0 : error_set(err, "its answer is not a list in JSON");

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
    kube_command(options, &command);
    strings_add(&command, "get");
    strings_add(&command, "pods");
    strings_add(&command, "--output=json");
    if (options->kube.selector)
        strings_addf(&command, "--selector=%s", options->kube.selector);
    status = capture_output(&command, ANSWER_MS, &text, err);
    if (status == 0)
        status = take_pods(&text, out, err);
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
