/* What kubectl says of pods. */
#pragma once

#include "transport/options.h"

enum {
    KUBE_ANSWER_MS = 120000
};

struct kube_pod {
    char *name;
    char *node;    /* the Kubernetes node, or NULL where it has none yet */
    bool running;  /* and not being deleted */
    bool starting; /* it runs, but its containers are not Ready */
};

struct kube_pods {
    struct kube_pod *items;
    size_t count;
};

/* Starts a command: kubectl with the options' context and namespace. */
void kube_command(const struct transport_options *options, struct strings *out);

/* Asks for the pods of the options' selector, or else for all in the namespace. */
void kube_list_command(const struct transport_options *options, struct strings *out);

/* Reads a list of pods, or one pod, in JSON. Free them either way. */
int kube_pods_parse(const struct buffer *text, struct kube_pods *out, struct error *err);

/* Both of these. */
int kube_pods_read(const struct transport_options *options, struct kube_pods *out,
                   struct error *err);

void kube_pods_free(struct kube_pods *pods);
