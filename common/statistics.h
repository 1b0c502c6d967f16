#pragma once

#include <math.h>

#include "common/alloc.h"

static inline int statistics_compare(const void *x, const void *y)
{
    double a = *(const double *)x, b = *(const double *)y;

    return (a > b) - (a < b);
}

/* Sorts the values, none of which may be NAN. Of none it is NAN. */
static inline double statistics_median(double *values, size_t count)
{
    array_sort(values, count, sizeof *values, statistics_compare);
    return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

/* The value that would be at `place` if they were sorted, in linear time; NAN past their end. */
double statistics_rank(double *values, size_t count, size_t place);

/* Of an even count, the greater of the middle two, so that of two figures the better one counts. */
static inline double statistics_upper_median(double *values, size_t count)
{
    return statistics_rank(values, count, count / 2);
}
