#include "tests/twin/standin/events.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/twin/standin/model.h"
#include "tests/twin/standin/pair.h"

int events_open(struct context *context)
{
    snprintf(context->events_path, sizeof context->events_path, SHARED_FOLDER "/events/%d.%d.%u",
             context->first_port, getpid(), ++model_get()->handles_made);
    if (mkfifo(context->events_path, 0600) < 0)
        return -1;
    return open(context->events_path, O_RDWR | O_CLOEXEC);
}

void events_close(struct context *context)
{
    close(context->verbs.async_fd);
    unlink(context->events_path);
}

void events_send(int port, int pid, struct notice notice)
{
    char pattern[64];
    glob_t found;

    snprintf(pattern, sizeof pattern, SHARED_FOLDER "/events/%d.%d.*",
             port + 1 - (int)model_port(port)->number, pid);
    if (glob(pattern, 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        int fd = open(found.gl_pathv[i], O_WRONLY | O_NONBLOCK | O_CLOEXEC);

        if (fd < 0)
            continue;
        if (write(fd, &notice, sizeof notice) < 0)
            perror("twin: an event was lost");
        close(fd);
    }
    globfree(&found);
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    struct notice notice;

    while (read(context->async_fd, &notice, sizeof notice) == sizeof notice) {
        event->event_type = (enum ibv_event_type)notice.type;
        if (notice.type != IBV_EVENT_QP_ACCESS_ERR) {
            event->element.port_num = notice.element;
            return 0;
        }
        event->element.qp = pair_find((uint32_t)notice.element);
        if (event->element.qp && event->element.qp->context == context)
            return 0;
    }
    return -1;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
    (void)event;
}

const char *ibv_event_type_str(enum ibv_event_type event)
{
    switch (event) {
    case IBV_EVENT_QP_ACCESS_ERR:
        return "local access violation work queue error";
    case IBV_EVENT_PORT_ACTIVE:
        return "port active";
    case IBV_EVENT_PORT_ERR:
        return "port error";
    default:
        return "unknown";
    }
}
