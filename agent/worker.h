/* The thread that carries out requests, one at a time and in order, and sends their replies. */
#pragma once

#include "protocol/message.h"

enum {
    WORKER_QUEUE_MAX = 256
};

/* The thread lasts as long as the process. */
int worker_start(struct error *err);

/* Takes over the body of `request`. Fails when WORKER_QUEUE_MAX requests are already waiting. */
int worker_submit(struct message *request, struct error *err);
