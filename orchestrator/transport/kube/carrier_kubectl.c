/* Carries a link through a process of `kubectl exec`. The link's host is the name of a pod. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/capture.h"
#include "transport/child.h"
#include "transport/kube/pods.h"
#include "transport/link.h"

enum {
    START_PLACE_MS = 5000, /* kubectl does not say when it starts to wait for a silent node. */
    WORD_LIMIT = 100
};

struct kubectl_carrier {
    uv_idle_t lifetime; /* never started: closing it puts the free off until callbacks are over */
    struct link *link;
    struct child *child;
    struct buffer words;
    size_t word_length; /* of the last one, so far */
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
        link_fail(link, TROUBLE_KUBECTL, "the local kubectl was killed by signal %d",
                  signal_number);
    else if (strstr(words, "command terminated with exit code"))
        bootstrap_take_exit(link, status, NULL);
    else if (status == 0)
        link_fail(link, TROUBLE_KUBECTL, "kubectl exec in pod %s ended early", link->host);
    else
        link_fail(link, TROUBLE_KUBECTL, "kubectl exec in pod %s failed: %s", link->host, words);
}

static void give_place_back(void *argument)
{
    link_leave(argument);
}

static void build_command(const struct link *link, struct strings *out)
{
    const struct transport_options *options = link->transport->options;

    kube_command(options, out);
    strings_add(out, "exec");
    strings_add(out, "-i");
    if (options->kube.container)
        strings_addf(out, "--container=%s", options->kube.container);
    strings_add(out, link->host);
    strings_add(out, "--");
    strings_add(out, "/bin/sh");
    strings_add(out, "-c");
    strings_add(out, link->transport->payload.command);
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
        link_fail(link, TROUBLE_LOCAL, "cannot start kubectl: %s", err.text);
    else
        link_later(link, START_PLACE_MS, give_place_back, link);
    strings_free(&command);
}

static void *start(struct link *link)
{
    struct kubectl_carrier *kubectl = xcalloc(1, sizeof *kubectl);

    kubectl->link = link;
    uv_idle_init(link->transport->loop, &kubectl->lifetime);
    kubectl->lifetime.data = kubectl;
    snprintf(link->address, sizeof link->address, "%s", link->host);
    link_set_phase(link, TROUBLE_KUBECTL, "waiting for kubectl exec in pod %s", link->host);
    link_wait(link, &link->transport->logins, spawn, kubectl);
    return kubectl;
}

static void write_input(void *carrier, const char *bytes, size_t length)
{
    child_write(((struct kubectl_carrier *)carrier)->child, bytes, length);
}

static void end_input(void *carrier)
{
    child_end_input(((struct kubectl_carrier *)carrier)->child);
}

static void on_closed(uv_handle_t *handle)
{
    struct kubectl_carrier *kubectl = handle->data;

    buffer_free(&kubectl->words);
    free(kubectl);
}

static void stop(void *carrier)
{
    struct kubectl_carrier *kubectl = carrier;

    child_release(kubectl->child);
    uv_close((uv_handle_t *)&kubectl->lifetime, on_closed);
}

const struct carrier_ops carrier_kubectl = {start, write_input, end_input, stop, CHILD_FILES};
