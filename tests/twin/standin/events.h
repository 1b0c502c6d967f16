/*
 * Asynchronous events. Each open device has a FIFO in SHARED_FOLDER/events, named after its first
 * port, to which other processes write a `struct notice`.
 */
#pragma once

#include "tests/twin/standin/device.h"

struct notice {
    int32_t type;    /* an enum ibv_event_type */
    int32_t element; /* a port's number, or a queue pair's */
};

/* Returns the context's async_fd, or -1 with errno. */
int events_open(struct context *context);
void events_close(struct context *context);

/* Tells the process that has this port open. */
void events_send(int port, int pid, struct notice notice);
