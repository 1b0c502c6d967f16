#include "model/settings.h"

#include <stdlib.h>
#include <string.h>

unsigned settings_chosen_checks(const struct settings *settings)
{
    unsigned by_default = 0;

    if (settings->checks)
        return settings->checks;
    for (enum check check = 0; check < CHECK_COUNT; check++)
        by_default |= (unsigned)check_rows[check].by_default << check;
    return (by_default | settings->added_checks) & ~settings->dropped_checks;
}

static int add_check(struct settings *settings, const char *item, struct error *err)
{
    bool adds = *item == '+', drops = *item == '-';
    unsigned bit;
    int check;

    if (names_parse(check_names, item + (adds || drops), &check, err) < 0)
        return -1;
    bit = 1u << check;
    if (adds || drops ? settings->checks : settings->added_checks | settings->dropped_checks)
        return error_set(err, "start every name with + or - to change the default set, or none");
    settings->checks |= adds || drops ? 0 : bit;
    settings->added_checks = (settings->added_checks & ~bit) | (adds ? bit : 0);
    settings->dropped_checks = (settings->dropped_checks & ~bit) | (drops ? bit : 0);
    return 0;
}

int settings_add_checks(struct settings *settings, const char *list, struct error *err)
{
    char *copy = xstrdup(list), *rest = copy, *item;
    int status = 0;

    while (status == 0 && (item = strsep(&rest, ", \t")))
        if (*item)
            status = add_check(settings, item, err);
    free(copy);
    if (status == 0 && !settings_chosen_checks(settings))
        return error_set(err, "no check is left");
    return status;
}
