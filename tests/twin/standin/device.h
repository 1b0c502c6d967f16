/* The devices of this node, and what can be asked of them. */
#pragma once

#include <infiniband/verbs.h>

struct context {
    struct ibv_context verbs;
    struct ibv_device device;
    int first_port; /* in the model; the device's other ports follow it */
    int port_count;
    char events_path[64];
};

/* The model's index of a port of the device, or NONE. */
int device_port(const struct ibv_context *context, uint32_t number);
