#include "agent/discover/inspect.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/discover/details.h"
#include "agent/discover/discover.h"
#include "agent/os/process.h"
#include "common/clock.h"

enum {
    STARTS_MS = 25000, /* after which no further program is started */
};

_Static_assert(DISCOVERY_PAUSE_MAX_MS + STARTS_MS + ROOT_PROBE_MS + PROCESS_STOP_MS <=
                   DISCOVERY_ANSWER_MS,
               "the orchestrator would give up first");

static void take_hex(const char *hex, struct buffer *content)
{
    buffer_free(content);
    for (char *end;; hex = end) {
        uint8_t byte = (uint8_t)strtoul(hex, &end, 16);

        if (end == hex)
            return;
        buffer_add(content, &byte, 1);
    }
}

static void fetch_denied(struct inspector *inspector, struct guarded *guarded)
{
    struct strings paths = {0}, answers = {0};
    struct error ignored;

    for (size_t i = 0; i < guarded->count; i++)
        if (guarded->files[i].denied)
            strings_add(&paths, guarded->files[i].path);
    if (paths.count && geteuid() != 0 && clock_now_ms() <= inspector->last_start_ms &&
        root_check(inspector->access, &ignored) == 0)
        answers =
            inspect_each(inspector, "od", "\"$program\" -An -v -tx1 -N4096 \"$item\"", &paths);
    for (size_t i = 0, next = 0; next < answers.count; i++)
        if (guarded->files[i].denied)
            take_hex(answers.items[next++], &guarded->files[i].content);
    strings_free(&answers);
    strings_free(&paths);
}

static void add_details(struct inspector *inspector, const char *sysfs, struct node_facts *node)
{
    struct guarded guarded = {0};

    details_read(sysfs, &guarded, node);
    fetch_denied(inspector, &guarded);
    details_read_guarded(sysfs, &guarded, node);
    guarded_free(&guarded);
}

/* udev makes a device's file some time after the kernel has listed it. */
static void look_for_device_files(const struct inspector *inspector, struct node_facts *node)
{
    for (size_t i = 0; i < node->hca_count; i++)
        node->hcas[i].lacks_device_file =
            node->hcas[i].verbs_device &&
            inspect_access(inspector, "/dev/infiniband/%s", node->hcas[i].verbs_device) == ENOENT;
}

static void ask_around(struct inspector *inspector, const struct discovery_request *request,
                       struct node_facts *node)
{
    look_for_device_files(inspector, node);
    inspect_dot1x(inspector, node);
    if (!request->brief)
        inspect_lldp(inspector, node);
    if (!request->brief && !request->silent)
        inspect_infiniband(inspector, node);
}

void inspect_node(struct inspector *inspector, const struct discovery_request *request,
                  struct node_facts *out)
{
    char *sysfs = inspect_path(inspector, "/sys");

    if (request->pause_ms > 0)
        poll(NULL, 0,
             request->pause_ms < DISCOVERY_PAUSE_MAX_MS ? request->pause_ms
                                                        : DISCOVERY_PAUSE_MAX_MS);
    inspector->last_start_ms = clock_now_ms() + STARTS_MS;
    discover_node(sysfs, out);
    ask_around(inspector, request, out);
    if (!request->brief)
        add_details(inspector, sysfs, out);
    free(sysfs);
}

void inspect_as_user(const char *sysfs, struct node_facts *out)
{
    struct inspector inspector = {&(struct root_access){SUDO_FORBIDDEN},
                                  .last_start_ms = clock_now_ms() + STARTS_MS};

    discover_node(sysfs, out);
    if (discover_is_running_system(sysfs))
        ask_around(&inspector, &(struct discovery_request){0}, out);
    add_details(&inspector, sysfs, out);
}
