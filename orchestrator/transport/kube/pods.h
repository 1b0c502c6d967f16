/* What kubectl says of pods. */
#pragma once

#include "transport/transport.h"

struct kube_pod {
    char *name;
    char *node;   /* the Kubernetes node, or NULL where it has none yet */
    bool running; /* and not being deleted */
};

struct kube_pods {
    struct kube_pod *items;
    size_t count;
};

/* Starts a command: kubectl with the options' context and namespace. */
void kube_command(const struct transport_options *options, struct strings *out);

/* The pods that the options' selector chooses, or else all in the namespace. Free them either way.
 */
int kube_pods_read(const struct transport_options *options, struct kube_pods *out,
                   struct error *err);

void kube_pods_free(struct kube_pods *pods);
