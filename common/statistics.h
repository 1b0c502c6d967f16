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
