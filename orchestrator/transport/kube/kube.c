#include "transport/kube/kube.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/string_map.h"
#include "transport/capture.h"
#include "transport/child.h"
#include "transport/kube/pods.h"
#include "transport/link.h"

enum {
    START_PLACE_MS = 5000, /* kubectl does not say when it starts to wait for a silent node. */
    WORD_LIMIT = 100,
    LOOK_PAUSE_MS = 2000
};

struct kubectl_carrier {
    LIST_ENTRY(kubectl_carrier) entry;
    struct pod_wait *wait; /* NULL once that is over */
    struct link *link;
    struct child *child;
    struct buffer words;
    size_t word_length; /* of the last one, so far */
};

/* The links whose pods are not known to be Ready. One `kubectl get` serves them all. */
struct pod_wait {
    struct deadline pause;
    struct transport *transport;
    LIST_HEAD(, kubectl_carrier) waiting;
    struct capture *look;
    struct kube_pods pods; /* of the last look that worked */
    bool by_name;          /* the role does not allow a list */
    int64_t waited_ms;
};

static void on_output(void *user, const char *bytes, size_t length)
{
    link_take_output(((struct kubectl_carrier *)user)->link, bytes, length);
}

/* Where a kubelet does not answer, the error quotes a URL that holds the whole bootstrap. */
static void keep_words(struct kubectl_carrier *kubectl, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        kubectl->word_length = isspace((unsigned char)bytes[i]) ? 0 : kubectl->word_length + 1;
        if (kubectl->word_length <= WORD_LIMIT)
            capture_words(&kubectl->words, bytes + i, 1);
        else if (kubectl->word_length == WORD_LIMIT + 1)
            capture_words(&kubectl->words, "...", strlen("..."));
    }
}

static void on_log(void *user, const char *bytes, size_t length)
{
    struct kubectl_carrier *kubectl = user;

    keep_words(kubectl, bytes, length);
    link_take_log(kubectl->link, bytes, length);
}

/* kubectl exits with the command's status, or with 1 for itself. Only its words tell which. */
static void on_kubectl_exit(void *user, int status, int signal_number)
{
    struct kubectl_carrier *kubectl = user;
    struct link *link = kubectl->link;
    const char *words =
        kubectl->words.length ? text_trim(kubectl->words.data) : "it gave no reason";

    if (signal_number)
        link_fail(link, FAILURE_KUBECTL, "the local kubectl was killed by signal %d",
                  signal_number);
    else if (strstr(words, "command terminated with exit code"))
        link_take_exit(link, status, NULL);
    else if (status == 0)
        link_fail(link, FAILURE_KUBECTL, "kubectl exec in pod %s ended early", link->host);
    else
        link_fail(link, FAILURE_KUBECTL, "kubectl exec in pod %s failed: %s", link->host, words);
}

static void build_command(const struct link *link, struct strings *out)
{
    const struct transport_options *options = link->transport->options;

    kube_command(options, out);
    strings_add(out, "exec");
    strings_add(out, "-i");
    if (options->kube.container)
        strings_addf(out, "--container=%s", options->kube.container);
    child_add_words(out, (const char *[]){link->host, "--", "/bin/sh", "-c",
                                          link->transport->payload.command, NULL});
}

static void spawn(void *argument)
{
    static const struct child_callbacks callbacks = {on_output, on_log, on_kubectl_exit};
    struct kubectl_carrier *kubectl = argument;
    struct link *link = kubectl->link;
    struct strings command = {0};
    struct error err;

    build_command(link, &command);
    if (child_start(link->transport->loop, &command, &callbacks, kubectl, &kubectl->child, &err) <
        0)
        link_fail(link, FAILURE_LOCAL, "cannot start kubectl: %s", err.text);
    else
        link_leave_after(link, START_PLACE_MS);
    strings_free(&command);
}

static void free_wait(void *wait)
{
    kube_pods_free(&((struct pod_wait *)wait)->pods);
    free(wait);
}

static void end_wait(struct kubectl_carrier *kubectl)
{
    struct pod_wait *wait = kubectl->wait;

    if (!wait)
        return;
    kubectl->wait = NULL;
    LIST_REMOVE(kubectl, entry);
    if (!LIST_EMPTY(&wait->waiting))
        return;
    wait->transport->method_state = NULL;
    capture_cancel(wait->look);
    deadline_close(&wait->pause, free_wait);
}

static void look(void *user);

static void admit_ready_pods(struct pod_wait *wait)
{
    const struct kube_pods *pods = &wait->pods;
    int timeout_ms = wait->transport->options->boot_timeout_ms;
    int64_t pause_ms = MIN(LOOK_PAUSE_MS, timeout_ms - wait->waited_ms);
    struct string_map starting = {0};

    for (size_t i = 0; i < pods->count; i++)
        string_map_set(&starting, pods->items[i].name, pods->items[i].starting);
    wait->waited_ms += pause_ms;
    deadline_start(&wait->pause, pause_ms, look);
    for (struct kubectl_carrier *kubectl = LIST_FIRST(&wait->waiting), *next; kubectl;
         kubectl = next) {
        struct link *link = kubectl->link;

        next = LIST_NEXT(kubectl, entry);
        if (!string_map_get(&starting, link->host, false)) {
            end_wait(kubectl);
            link_wait(link, &link->transport->logins, spawn, kubectl);
        } else if (pause_ms == 0) {
            link_fail(link, FAILURE_POD_NOT_READY, "pod %s runs, but was not Ready after %g s",
                      link->host, timeout_ms / 1000.0);
        }
    }
    string_map_free(&starting);
}

/* Where pods cannot be read at all, nothing speaks against trying them. */
static void on_looked(void *user, enum capture_end end, struct buffer *output, const char *failure)
{
    struct pod_wait *wait = user;
    struct kube_pods pods = {0};
    struct error ignored;

    (void)failure;
    wait->look = NULL;
    if (end == CAPTURE_SUCCEEDED && kube_pods_parse(output, &pods, &ignored) == 0) {
        kube_pods_free(&wait->pods);
        wait->pods = pods;
    } else {
        kube_pods_free(&pods);
    }
    if (end == CAPTURE_FAILED && !wait->by_name && !wait->waited_ms &&
        !wait->transport->options->kube.selector) {
        wait->by_name = true;
        look(wait);
    } else {
        admit_ready_pods(wait);
    }
}

static void look(void *user)
{
    struct pod_wait *wait = user;
    struct strings command = {0};

    kube_list_command(wait->transport->options, &command);
    if (wait->by_name) {
        strings_add(&command, "--ignore-not-found");
        for (struct kubectl_carrier *at = LIST_FIRST(&wait->waiting); at; at = LIST_NEXT(at, entry))
            strings_add(&command, at->link->host);
    }
    wait->look = capture_start(wait->transport->loop, &command, KUBE_ANSWER_MS, on_looked, wait);
    strings_free(&command);
}

static void start_carrier(void *carrier, struct link *link)
{
    struct kubectl_carrier *kubectl = carrier;
    struct pod_wait *wait = link->transport->method_state;

    if (!wait) {
        wait = link->transport->method_state = xcalloc(1, sizeof *wait);
        wait->transport = link->transport;
        deadline_init(&wait->pause, link->transport->loop, wait);
        deadline_start(&wait->pause, 1, look);
    }
    *kubectl = (struct kubectl_carrier){.wait = wait, .link = link};
    LIST_INSERT_HEAD(&wait->waiting, kubectl, entry);
    snprintf(link->address, sizeof link->address, "%s", link->host);
    link_set_phase(link, FAILURE_KUBECTL, "waiting for kubectl exec in pod %s", link->host);
    deadline_pause(&link->deadline);
}

static void write_input(void *carrier, const char *bytes, size_t length,
                        enum bytes_lifetime lifetime)
{
    child_write(((struct kubectl_carrier *)carrier)->child, bytes, length, lifetime);
}

static void end_input(void *carrier)
{
    child_end_input(((struct kubectl_carrier *)carrier)->child);
}

static void stop(void *carrier)
{
    end_wait(carrier);
    child_release(((struct kubectl_carrier *)carrier)->child);
}

static void free_carrier(void *carrier)
{
    buffer_free(&((struct kubectl_carrier *)carrier)->words);
}

static void start(struct link *link)
{
    static const struct carrier_ops carrier = {sizeof(struct kubectl_carrier),
                                               CHILD_FILES,
                                               start_carrier,
                                               write_input,
                                               end_input,
                                               stop,
                                               free_carrier};

    link_use_carrier(link, &carrier);
}

const struct access_method kube_method = {start, "kubectl", CONNECTION_PRIVATE, CHILD_FILES};
