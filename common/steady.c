#include "common/steady.h"

#include <math.h>
#include <sys/param.h>

/* Well under the 1% that is aimed at, since a figure that wanders is at times still by chance. */
#define SPREAD_MAX 0.003F
#define HALF_ERROR_MAX 0.01
#define INTERVAL_ERROR_MAX 0.03
#define SLICE_NS (STEADY_SLICE_MS * INT64_C(1000000))

static bool has_settled(const struct steady *steady)
{
    float least = steady->bytes_per_ns[steady->slices - 1], most = least;

    if (steady->slices * STEADY_SLICE_MS < STEADY_LEAST_MS ||
        steady->arrivals < STEADY_LEAST_ARRIVALS)
        return false;
    for (int i = steady->slices / 2 - 1; i < steady->slices; i++) {
        least = MIN(least, steady->bytes_per_ns[i]);
        most = MAX(most, steady->bytes_per_ns[i]);
    }
    return most - least <= most * SPREAD_MAX;
}

static void keep_highest(struct steady *steady, int64_t elapsed_ns)
{
    float *highest = &steady->bytes_per_ns[steady->slices];

    *highest = MAX(*highest, (float)steady->bytes / (float)MAX(elapsed_ns, 1));
}

bool steady_add(struct steady *steady, int64_t bytes, int64_t elapsed_ns)
{
    int slices = (int)MIN(elapsed_ns / SLICE_NS, STEADY_MOST_MS / STEADY_SLICE_MS);
    bool slice_ended = steady->slices < slices;

    for (; steady->slices < slices; steady->slices++)
        keep_highest(steady, (steady->slices + 1) * SLICE_NS);
    if (slice_ended)
        steady->is_steady = has_settled(steady);
    if (bytes > 0) {
        steady->bytes += bytes;
        steady->arrivals += steady->arrivals < STEADY_LEAST_ARRIVALS;
        keep_highest(steady, elapsed_ns);
    }
    return steady->is_steady;
}

double steady_mean(const double rates[STEADY_INTERVALS])
{
    double halves[2] = {0}, mean;

    for (int i = 0; i < STEADY_INTERVALS; i++)
        halves[2 * i / STEADY_INTERVALS] += 2 * rates[i] / STEADY_INTERVALS;
    mean = (halves[0] + halves[1]) / 2;
    for (int i = 0; i < STEADY_INTERVALS; i++)
        if (!(fabs(rates[i] - mean) < mean * INTERVAL_ERROR_MAX))
            return NAN;
    return fabs(halves[0] - mean) < mean * HALF_ERROR_MAX ? mean : NAN;
}
