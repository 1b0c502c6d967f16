#include "common/quantity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/alloc.h"

enum {
    DAY_S = 86400
};

static const struct unit {
    enum quantity kind;
    double factor;
    const char *names[5];
} units[] = {
    {QUANTITY_SECONDS, 1, {"s"}},
    {QUANTITY_TIME, 1, {"s", "sec", "second", "seconds"}},
    {QUANTITY_TIME, 60, {"m", "min", "minute", "minutes"}},
    {QUANTITY_TIME, 3600, {"h", "hour", "hours"}},
    {QUANTITY_TIME, DAY_S, {"d", "day", "days"}},
    {QUANTITY_TIME, 7 * DAY_S, {"w", "week", "weeks"}},
    {QUANTITY_TIME, 30 * DAY_S, {"mo", "month", "months"}},
    {QUANTITY_TIME, 365 * DAY_S, {"y", "year", "years"}},
    {QUANTITY_BYTES, 0x1p10, {"K", "KB", "KiB"}},
    {QUANTITY_BYTES, 0x1p20, {"M", "MB", "MiB"}},
    {QUANTITY_BYTES, 0x1p30, {"G", "GB", "GiB"}},
};

static double factor_of(enum quantity kind, const char *name)
{
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++)
        for (size_t i = 0; unit->kind == kind && unit->names[i]; i++)
            if (strcasecmp(name, unit->names[i]) == 0)
                return unit->factor;
    return *name ? NAN : 1;
}

double quantity_parse(enum quantity kind, const char *text)
{
    char *unit;
    double number = kind == QUANTITY_HEX ? (double)strtol(text, &unit, 16) : strtod(text, &unit);

    if (unit == text || (kind == QUANTITY_WHOLE && number != floor(number)))
        return NAN;
    return number * factor_of(kind, unit + strspn(unit, " "));
}
