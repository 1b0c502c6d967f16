/*
 * `ethtool -S` of a modelled interface. NODE_FOLDER/ethtool/INTERFACE has a line for each counter:
 * its name, and then a reference as in counters.h, or nothing.
 */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "tests/twin/standin/counters.h"
#include "tests/twin/standin/next.h"

enum {
    STATISTICS_MAX = 128
};

struct statistics {
    uint32_t count;
    char names[STATISTICS_MAX][ETH_GSTRING_LEN];
    uint64_t values[STATISTICS_MAX];
};

static bool read_statistics(const char *interface, struct statistics *out)
{
    char path[64], line[128];
    FILE *file;

    snprintf(path, sizeof path, NODE_FOLDER "/ethtool/%.*s", IFNAMSIZ, interface);
    file = fopen(path, "re");
    if (!file)
        return false;
    memset(out, 0, sizeof *out);
    for (; out->count < STATISTICS_MAX && fgets(line, sizeof line, file); out->count++) {
        const char *reference = strstr(line, COUNTER_MARK);
        size_t length = strcspn(line, " \n");

        memcpy(out->names[out->count], line, length < ETH_GSTRING_LEN ? length : ETH_GSTRING_LEN);
        if (reference)
            out->values[out->count] = counters_read(reference + strlen(COUNTER_MARK));
    }
    fclose(file);
    return true;
}

/* Returns whether the command was one on statistics. */
static bool answer(void *command, const struct statistics *statistics)
{
    struct ethtool_sset_info *sets = command;
    struct ethtool_gstrings *names = command;
    struct ethtool_stats *values = command;

    if (sets->cmd == ETHTOOL_GSSET_INFO && sets->sset_mask == 1u << ETH_SS_STATS) {
        sets->data[0] = statistics->count;
    } else if (names->cmd == ETHTOOL_GSTRINGS && names->string_set == ETH_SS_STATS) {
        names->len = statistics->count;
        memcpy(names->data, statistics->names, sizeof *statistics->names * statistics->count);
    } else if (values->cmd == ETHTOOL_GSTATS) {
        values->n_stats = statistics->count;
        memcpy(values->data, statistics->values, sizeof *statistics->values * statistics->count);
    } else {
        return false;
    }
    return true;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int ioctl(int fd, unsigned long request, ...)
{
    struct statistics statistics;
    struct ethtool_drvinfo *driver;
    struct ifreq *asked;
    va_list arguments;
    int status;

    FIND_NEXT(ioctl);
    va_start(arguments, request);
    asked = va_arg(arguments, struct ifreq *);
    va_end(arguments);
    if (request != SIOCETHTOOL || !read_statistics(asked->ifr_name, &statistics))
        return next(fd, request, asked);
    if (answer(asked->ifr_data, &statistics))
        return 0;
    status = next(fd, request, asked);
    driver = (struct ethtool_drvinfo *)asked->ifr_data;
    if (status == 0 && driver->cmd == ETHTOOL_GDRVINFO)
        driver->n_stats = statistics.count;
    return status;
}
