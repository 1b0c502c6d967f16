#include "tests/twin/standin/counters.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/twin/standin/clock.h"
#include "tests/twin/standin/next.h"

enum {
    REFERENCE_MAX = 40
};

/* Makes the driver's last periodic fetch, if nobody has yet. Returns when it was, in real time. */
static int64_t fetch(int64_t port)
{
    struct tally *tally = &model_get()->tallies[port];
    int64_t period_ns = model_port(port)->refresh_ns, skipped_ns = tally->skipped_ns;
    int64_t number = (clock_real_ns() + skipped_ns) / period_ns;

    if (atomic_exchange(&tally->fetch_number, number) != number)
        for (int event = 0; event < EVENT_COUNT; event++)
            tally->fetched[event] = tally->live[event];
    return number * period_ns - skipped_ns;
}

void counters_add(int64_t port, enum event event, uint64_t amount)
{
    if (port == NONE || amount == 0)
        return;
    if (model_port(port)->refresh_ns)
        fetch(port);
    model_get()->tallies[port].live[event] += amount;
}

void counters_skip(int64_t port, int64_t ns)
{
    model_get()->tallies[port].skipped_ns += ns;
}

uint64_t counters_read(const char *reference)
{
    char *rest;
    int64_t index = (int64_t)(strtoul(reference, &rest, 10) % PORTS_MAX);
    size_t event = strtoul(rest, &rest, 10) % EVENT_COUNT;
    uint64_t divisor = strtoul(rest, &rest, 10);
    const struct port *port = model_port(index);
    const struct tally *tally = &model_get()->tallies[index];
    bool fetched = strtoul(rest, NULL, 10) && port->refresh_ns;
    double seconds = (double)(fetched ? fetch(index) : clock_real_ns()) / NS_PER_S;
    double planted = port->planted[event] + port->planted_per_s[event] * seconds;
    uint64_t own = fetched ? tally->fetched[event] : tally->live[event];

    return (own + (planted > 0 ? (uint64_t)planted : 0)) / (divisor ? divisor : 1);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t read(int fd, void *buffer, size_t room)
{
    const size_t mark = strlen(COUNTER_MARK), end = strlen(COUNTER_END);
    char reference[REFERENCE_MAX] = "";
    ssize_t length;

    FIND_NEXT(read);
    length = next(fd, buffer, room);
    if (length < (ssize_t)end || length >= REFERENCE_MAX || room < REFERENCE_MAX ||
        memcmp((char *)buffer + length - end, COUNTER_END, end) != 0)
        return length;
    /* The rest of a reference, for a program that seeks to where the value ended. */
    if (memcmp(buffer, COUNTER_MARK, mark) != 0)
        return 0;
    memcpy(reference, (char *)buffer + mark, (size_t)length - mark);
    return snprintf(buffer, room, "%" PRIu64 "\n", counters_read(reference));
}

/* What read() becomes under _FORTIFY_SOURCE. */
ssize_t __read_chk(int fd, void *buffer, size_t room, size_t size) /* NOLINT */
{
    if (room > size)
        abort();
    return read(fd, buffer, room);
}
