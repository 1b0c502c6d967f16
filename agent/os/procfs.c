#include "agent/os/procfs.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"

enum {
    STAT_BYTES_MAX = 4 << 20,
    TICKS_LEAST = 20, /* fewer say nothing */
    COLUMN_IDLE = 3,
    COLUMN_IOWAIT = 4,
    COLUMNS = 8, /* the later ones repeat time that the first two hold */
};

/* A row is "0: 0100007F:1F90 00000000:0000 0A ...". */
static bool row_matches(char *row, int state, int port)
{
    char *own = strchr(row, ':'), *rest;
    long own_port, peer_port;

    own = own ? strchr(own + 1, ':') : NULL;
    if (!own)
        return false;
    own_port = strtol(own + 1, &rest, 16);
    rest = strchr(rest, ':');
    if (!rest)
        return false;
    peer_port = strtol(rest + 1, &rest, 16);
    return strtol(rest, NULL, 16) == state && (state == TCP_LISTEN ? own_port : peer_port) == port;
}

static int find_socket(const char *table, int state, int port)
{
    FILE *file = fopen(table, "re");
    char row[512];
    bool found = false;

    if (!file)
        return -1;
    while (!found && fgets(row, sizeof row, file))
        found = row_matches(row, state, port);
    fclose(file);
    return found;
}

int procfs_tcp_listens(int port, struct error *err)
{
    int found = find_socket("/proc/net/tcp", TCP_LISTEN, port);

    if (found < 0)
        return error_errno(err, errno, "cannot read /proc/net/tcp");
    return found || find_socket("/proc/net/tcp6", TCP_LISTEN, port) > 0;
}

static bool has_socket(int state, int port)
{
    return find_socket("/proc/net/tcp", state, port) > 0 ||
           find_socket("/proc/net/tcp6", state, port) > 0;
}

enum tcp_call procfs_tcp_call(int port)
{
    if (has_socket(TCP_ESTABLISHED, port))
        return CALL_CONNECTED;
    return has_socket(TCP_SYN_SENT, port) ? CALL_UNANSWERED : CALL_NONE;
}

struct core_times core_times_parse(const char *text)
{
    struct core_times times = {0};

    for (const char *row = strstr(text, "\ncpu"); row; row = strstr(row + 1, "\ncpu")) {
        struct core_time *core;
        char *rest;

        if (!isdigit((unsigned char)row[4]))
            continue;
        (void)strtol(row + 4, &rest, 10);
        core = APPEND(times.cores, times.count);
        for (int column = 0; column < COLUMNS; column++) {
            int64_t ticks = strtoll(rest, &rest, 10);

            core->all_ticks += ticks;
            core->busy_ticks += column == COLUMN_IDLE || column == COLUMN_IOWAIT ? 0 : ticks;
        }
    }
    return times;
}

struct core_times procfs_core_times(void)
{
    struct core_times times = {0};
    struct buffer text = {0};
    struct error ignored;

    if (file_read("/proc/stat", STAT_BYTES_MAX, &text, &ignored) == 0)
        times = core_times_parse(buffer_text(&text));
    buffer_free(&text);
    return times;
}

double core_times_busiest_percent(struct core_times before, struct core_times after)
{
    double most = NAN;

    for (size_t i = 0; before.count == after.count && i < after.count; i++) {
        int64_t all = after.cores[i].all_ticks - before.cores[i].all_ticks;
        int64_t busy = after.cores[i].busy_ticks - before.cores[i].busy_ticks;
        double percent = all < TICKS_LEAST ? NAN : 100.0 * (double)busy / (double)all;

        if (isnan(most) || percent > most)
            most = percent;
    }
    free(before.cores);
    free(after.cores);
    return most;
}

int cores_usable(void)
{
    cpu_set_t set;
    long count = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set)
                                                             : sysconf(_SC_NPROCESSORS_ONLN);

    return count > 0 ? (int)count : 1;
}
