#include "common/statistics.h"

double statistics_rank(double *values, size_t count, size_t place)
{
    ptrdiff_t at = (ptrdiff_t)place;

    if (place >= count)
        return NAN;
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        double pivot = values[at];
        ptrdiff_t i = low, j = high;

        while (i <= j) {
            double swapped;

            while (values[i] < pivot)
                i++;
            while (values[j] > pivot)
                j--;
            if (i > j)
                break;
            swapped = values[i];
            values[i++] = values[j];
            values[j--] = swapped;
        }
        low = j < at ? i : low;
        high = at < i ? j : high;
    }
    return values[at];
}
