#include "agent/worker.h"

#include <pthread.h>

#include "agent/handlers.h"
#include "agent/output.h"

static struct {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    struct message requests[WORKER_QUEUE_MAX];
    size_t first;
    size_t count;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .filled = PTHREAD_COND_INITIALIZER};

static struct message next_request(void)
{
    struct message request;

    pthread_mutex_lock(&queue.lock);
    while (queue.count == 0)
        pthread_cond_wait(&queue.filled, &queue.lock);
    request = queue.requests[queue.first];
    queue.first = (queue.first + 1) % WORKER_QUEUE_MAX;
    queue.count--;
    pthread_mutex_unlock(&queue.lock);
    return request;
}

static void *work(void *handlers)
{
    struct error ignored; /* The next tick meets the same failure. */
    int status = 0;

    while (status == 0) {
        struct message request = next_request(), reply;

        handlers_answer(handlers, &request, &reply);
        status = output_reply(&reply, &ignored);
        message_free(&reply);
        message_free(&request);
    }
    return NULL;
}

int worker_start(struct error *err)
{
    pthread_t thread;
    int errnum = pthread_create(&thread, NULL, work, handlers_create());

    return errnum ? error_errno(err, errnum, "cannot start a thread") : 0;
}

int worker_submit(struct message *request, struct error *err)
{
    bool room;

    pthread_mutex_lock(&queue.lock);
    room = queue.count < WORKER_QUEUE_MAX;
    if (room)
        queue.requests[(queue.first + queue.count++) % WORKER_QUEUE_MAX] = *request;
    pthread_cond_signal(&queue.filled);
    pthread_mutex_unlock(&queue.lock);
    if (room)
        return 0;
    message_free(request);
    return error_set(err, "more than %d requests are waiting", WORKER_QUEUE_MAX);
}
