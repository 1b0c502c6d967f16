#include "protocol/counters.h"

#include <stdlib.h>
#include <string.h>

static const struct field counter_fields[] = {
    NAME_FIELD(struct counter, name),
    FIELD(struct counter, value),
};
const struct schema counter_schema = SCHEMA(struct counter, counter_fields);

static const struct field counters_fields[] = {
    LIST_FIELD(struct counters, items, count, counter_schema),
};
const struct schema counters_schema = SCHEMA(struct counters, counters_fields);

const struct meter meters[] = {
    {"counters", {{"port_rcv_data"}, {"port_xmit_data"}}, 4},
    {"hw_counters", {{"rx_bytes"}, {"tx_bytes"}}, 1},                       /* bnxt_re, EFA */
    {"hw_counters", {{"rx_rdma_ucast_bytes"}, {"tx_rdma_ucast_bytes"}}, 1}, /* ionic */
    {"hw_counters",
     {{"ip4InOctets", "ip6InOctets"}, {"ip4OutOctets", "ip6OutOctets"}},
     1},                                                /* irdma */
    {"hw_counters", {{"rcvd_pkts"}, {"sent_pkts"}}, 0}, /* Soft-RoCE */
};
const size_t meter_count = COUNT_OF(meters);

struct counter *counters_find(const struct counters *counters, const char *name)
{
    for (size_t i = 0; i < counters->count; i++)
        if (*counters->items[i].name == *name && strcmp(counters->items[i].name, name) == 0)
            return &counters->items[i];
    return NULL;
}

int64_t counters_value(const struct counters *counters, const char *name)
{
    const struct counter *counter = counters_find(counters, name);

    return counter ? counter->value : UNKNOWN;
}

static bool is_metered(const char *name)
{
    for (size_t i = 0; i < meter_count; i++)
        for (int sent = 0; sent < 2; sent++)
            if (text_equal(meters[i].names[sent][0], name) ||
                text_equal(meters[i].names[sent][1], name))
                return true;
    return false;
}

void counters_keep_changed(struct counters *now, const struct counters *opened)
{
    size_t kept = 0;

    for (size_t i = 0; i < opened->count; i++)
        if (!counters_find(now, opened->items[i].name))
            *APPEND(now->items, now->count) =
                (struct counter){xstrdup(opened->items[i].name), UNKNOWN};
    for (size_t i = 0; i < now->count; i++) {
        struct counter counter = now->items[i];

        if (counter.value != counters_value(opened, counter.name) || is_metered(counter.name))
            now->items[kept++] = counter;
        else
            free(counter.name);
    }
    now->count = kept;
}

int64_t counters_rise(const struct counters *before, const struct counters *after, const char *name)
{
    int64_t first = counters_value(before, name), last = counters_value(after, name);

    return first == UNKNOWN || last < first ? UNKNOWN : last - first;
}

bool counter_is_pause(const char *name)
{
    return strstr(name, "pause") || strstr(name, "pfc") || strstr(name, "xoff");
}
