#include "agent/activity/activity.h"

#include <poll.h>
#include <string.h>

#include "agent/activity/users.h"
#include "agent/discover/counters.h"
#include "common/clock.h"

enum {
    CACHE_MS_MAX = 20, /* an older reading could predate the agent's own last transfer */
    LEAVING_MS = 2000, /* for the agent of a campaign that has just ended to be gone */
    LOOK_AGAIN_MS = 200,
    REFRESH_MS = 1100, /* bnxt_re fetches its counters once a second, whatever `lifespan` says */
    RISE_LEAST = 100000,
};

static int check_request(const struct watch *watch, struct error *err)
{
    if (watch->window_ms < 0 || watch->window_ms > WATCH_WINDOW_MS_MAX)
        return error_set(err, "window_ms must be from 0 to %d", WATCH_WINDOW_MS_MAX);
    if (watch->port_count > WATCH_PORTS_MAX)
        return error_set(err, "the number of ports must be from 0 to %d", WATCH_PORTS_MAX);
    for (size_t i = 0; i < watch->port_count; i++)
        if (strchr(watch->ports[i].hca, '/'))
            return error_set(err, "hca must be a device's name");
    return 0;
}

/* Each counter of a card costs a firmware command, and this runs before every pair. */
static void read_traffic(struct folder root, const struct watch_port *port, struct counters *out)
{
    struct folder folder =
        sysfs_open(root, "sys/class/infiniband/%s/ports/%d", port->hca, port->port);
    bool stale = sysfs_int(folder, "hw_counters/lifespan") > CACHE_MS_MAX;

    for (const struct meter *meter = meters; meter < END_OF(meters, meter_count); meter++) {
        for (size_t i = 0; i < 4 && !(stale && text_starts_with(meter->folder, "hw_")); i++) {
            const char *name = meter->names[i / 2][i % 2];
            int64_t value = name ? sysfs_int64(folder, "%s/%s", meter->folder, name) : UNKNOWN;

            if (value != UNKNOWN)
                *APPEND(out->items, out->count) = (struct counter){xstrdup(name), value};
        }
    }
    sysfs_close(folder);
}

/* Returns when it was read, in milliseconds. */
static double read_port(const char *root, struct folder top, const struct watch *watch, size_t at,
                        struct counters *out)
{
    if (watch->for_users)
        read_traffic(top, &watch->ports[at], out);
    else
        discover_fresh_counters(root, watch->ports[at].hca, watch->ports[at].port, out);
    return (double)clock_now_ns() / 1e6;
}

static void sleep_until(int64_t end_ms)
{
    for (int64_t left_ms; (left_ms = end_ms - clock_now_ms()) > 0;)
        poll(NULL, 0, (int)left_ms);
}

/* An agent's queue pairs are made by threads that end, so the kernel cannot name their process. */
static bool may_be_leaving(const struct activity *seen)
{
    for (size_t i = 0; i < seen->user_count; i++)
        if (!seen->users[i].name || text_equal(seen->users[i].name, "railcheck-agent"))
            return true;
    return false;
}

static void find_users(struct folder top, const struct watch *watch, struct activity *out)
{
    for (int64_t end_ms = clock_now_ms() + LEAVING_MS;; poll(NULL, 0, LOOK_AGAIN_MS)) {
        users_of_rdma(top, &watch->ignored, out);
        users_of_gpus(top, out);
        if (!may_be_leaving(out) || clock_now_ms() >= end_ms)
            return;
        schema_free(&activity_schema, out);
    }
}

static void read_windows(const char *root, struct folder top, const struct watch *watch,
                         int window_ms, struct activity *out)
{
    for (size_t i = 0; i < watch->port_count; i++) {
        struct port_window *window = &out->ports[i];

        schema_free(&counters_schema, &window->before);
        schema_free(&counters_schema, &window->after);
        window->elapsed_ms = -read_port(root, top, watch, i, &window->before);
    }
    sleep_until(clock_now_ms() + (watch->port_count ? window_ms : 0));
    for (size_t i = 0; i < watch->port_count; i++)
        out->ports[i].elapsed_ms += read_port(root, top, watch, i, &out->ports[i].after);
}

/*
 * A driver that refreshes its counters seldom may only now show the agent's own last transfer. A
 * job's traffic is still there a refresh later.
 */
static bool shows_traffic(const struct activity *seen)
{
    for (const struct port_window *at = seen->ports; at < END_OF(seen->ports, seen->port_count);
         at++)
        for (size_t i = 0; i < at->after.count; i++)
            if (counters_rise(&at->before, &at->after, at->after.items[i].name) >= RISE_LEAST)
                return true;
    return false;
}

int activity_watch(const char *root, const struct watch *watch, struct activity *out,
                   struct error *err)
{
    struct folder top;

    if (check_request(watch, err) < 0)
        return -1;
    top = sysfs_open_root(*root ? root : "/");
    if (watch->for_users)
        find_users(top, watch, out);
    for (size_t i = 0; i < watch->port_count; i++)
        APPEND(out->ports, out->port_count)->elapsed_ms = 0;
    read_windows(root, top, watch, watch->window_ms, out);
    if (watch->for_users && shows_traffic(out)) {
        sleep_until(clock_now_ms() + REFRESH_MS);
        read_windows(root, top, watch, REFRESH_MS, out);
    }
    sysfs_close(top);
    return 0;
}
