#include "agent/rdma/events.h"

#include <fcntl.h>

enum {
    EVENTS_MAX = 4096 /* in one call, since a port that flaps may never stop */
};

enum subject {
    SUBJECT_DEVICE,
    SUBJECT_PORT,
    SUBJECT_QP,
    SUBJECT_CQ,
};

/* The gravest first. Other events do not break a connection. */
static const struct trouble {
    enum ibv_event_type type;
    enum subject subject;
    const char *words;
} troubles[] = {
    {IBV_EVENT_DEVICE_FATAL, SUBJECT_DEVICE, "the device failed (see the kernel log)"},
    {IBV_EVENT_PORT_ERR, SUBJECT_PORT, "the port went down"},
    {IBV_EVENT_QP_FATAL, SUBJECT_QP, "a queue pair failed (see the kernel log)"},
    {IBV_EVENT_QP_ACCESS_ERR, SUBJECT_QP, "the HCA refused its peer access to the buffer"},
    {IBV_EVENT_QP_REQ_ERR, SUBJECT_QP, "the HCA received an invalid request"},
    {IBV_EVENT_CQ_ERR, SUBJECT_CQ, "the completion queue failed"},
    {IBV_EVENT_LID_CHANGE, SUBJECT_PORT, "the port's LID changed"},
    {IBV_EVENT_PKEY_CHANGE, SUBJECT_PORT, "the port's partition table changed"},
    {IBV_EVENT_GID_CHANGE, SUBJECT_PORT, "the port's GID table changed"},
};

/* A context hears of all ports of its device, and librdmacm shares one among the device's rails. */
static bool concerns(const struct endpoint *ep, enum subject subject,
                     const struct ibv_async_event *event)
{
    switch (subject) {
    case SUBJECT_PORT:
        return event->element.port_num == ep->spec.port;
    case SUBJECT_QP:
        return event->element.qp->send_cq == ep->completions;
    case SUBJECT_CQ:
        return event->element.cq == ep->completions;
    default:
        return true;
    }
}

char *events_take(const struct endpoint *endpoint)
{
    bool seen[COUNT_OF(troubles)] = {0};
    struct ibv_async_event event;
    struct buffer words = {0};

    if (fcntl(endpoint->context->async_fd, F_SETFL, O_NONBLOCK) < 0)
        return NULL;
    for (int n = 0;
         n < EVENTS_MAX && endpoint->verbs->get_async_event(endpoint->context, &event) == 0; n++) {
        for (size_t i = 0; i < COUNT_OF(troubles); i++)
            seen[i] |= event.event_type == troubles[i].type &&
                       concerns(endpoint, troubles[i].subject, &event);
        endpoint->verbs->ack_async_event(&event); /* Or else destroying its queue never returns. */
    }
    for (size_t i = 0; i < COUNT_OF(troubles); i++)
        if (seen[i])
            buffer_printf(&words, "%s%s", words.length ? ", and " : "", troubles[i].words);
    return words.length ? buffer_take(&words) : NULL;
}
