#include "model/terms_expect.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/terms.h"

#define PREFIX "expect="

enum order {
    BY_NUMBER,
    BY_LIST,
    BY_TEXT,
};

static const struct key {
    const char *name;
    enum order order;
} keys[] = {
    {"rails", BY_NUMBER},   {"rate", BY_NUMBER}, {"mtu", BY_NUMBER},
    {"memlock", BY_NUMBER}, {"gpus", BY_NUMBER}, {"tools", BY_LIST},
    {"firmware", BY_TEXT},  {"ofed", BY_TEXT},   {"kernel", BY_TEXT},
};

/* The last value of the key, or NULL. The caller frees it. */
static char *value_of(const struct strings *terms, const char *key)
{
    char *value = NULL;

    for (size_t i = 0; i < terms->count; i++) {
        char *copy, *rest, *item;

        if (!text_starts_with(terms->items[i], PREFIX))
            continue;
        rest = copy = xstrdup(terms->items[i] + strlen(PREFIX));
        while ((item = strsep(&rest, ","))) {
            if (text_equal(text_trim(strsep(&item, "=")), key) && item) {
                free(value);
                value = xstrdup(text_trim(item));
            }
        }
        free(copy);
    }
    return value;
}

/* The value was checked when it was given. */
static double amount(const char *value)
{
    static const char units[] = "kmgt";
    char *rest;
    double number = strtod(value, &rest);
    const char *unit;

    if (strcasecmp(value, "unlimited") == 0)
        return INFINITY;
    rest += strspn(rest, " ");
    unit = *rest ? strchr(units, tolower((unsigned char)*rest)) : NULL;
    return unit ? ldexp(number, 10 * (int)(unit - units + 1)) : number;
}

/* "flint:psid" includes "flint". */
static bool lists(const char *list, const char *wanted)
{
    char *copy = xstrdup(list), *rest = copy, *item;
    bool found = false;

    while (!found && (item = strsep(&rest, "+")))
        found = strcasecmp(text_trim(item), wanted) == 0 ||
                strcasecmp(text_trim(strsep(&item, ":")), wanted) == 0;
    free(copy);
    return found;
}

static bool asks_as_much(const struct key *key, const char *is, const char *was)
{
    char *copy, *rest, *item;
    bool all = true;

    if (key->order != BY_LIST)
        return key->order == BY_NUMBER ? amount(is) >= amount(was) : text_equal(is, was);
    rest = copy = xstrdup(was);
    while ((item = strsep(&rest, "+")))
        all &= lists(is, text_trim(item));
    free(copy);
    return all;
}

/* A finding without a subject may rest on any key. */
static bool is_subject(const struct open_finding *finding, const struct key *key)
{
    const char *subject = terms_value(&finding->terms, "subject");

    return !subject || text_equal(subject, key->name);
}

bool terms_rest_on_baseline(const struct open_finding *finding)
{
    const char *subject = terms_value(&finding->terms, "subject");
    char *asked = subject ? value_of(&finding->terms, subject) : NULL;
    bool rests = !subject || (*subject && !asked);

    free(asked);
    return rests;
}

bool terms_expect_less(const struct open_finding *finding, const struct strings *now)
{
    bool less = false;

    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
        char *was = value_of(&finding->terms, key->name), *is = value_of(now, key->name);

        if (is_subject(finding, key))
            less |= was ? !is || !asks_as_much(key, is, was)
                        : is && terms_value(&finding->terms, "subject");
        free(was);
        free(is);
    }
    return less;
}

/* Another version, or a value in place of the baseline's, is a decision of the user's and stays. */
void terms_restore_expect(const struct open_finding *finding, const struct strings *now,
                          struct strings *out)
{
    struct strings lacking = {0};

    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
        char *was = value_of(&finding->terms, key->name), *is = value_of(now, key->name);

        if (was && is_subject(finding, key) &&
            (!is || (key->order != BY_TEXT && !asks_as_much(key, is, was)))) {
            bool joins = is && key->order == BY_LIST && strcasecmp(is, "none") != 0;

            strings_addf(&lacking, PREFIX "%s=%s%s%s", key->name, joins ? is : "", joins ? "+" : "",
                         was);
        }
        free(was);
        free(is);
    }
    for (size_t i = 0; lacking.count && i < now->count; i++)
        if (text_starts_with(now->items[i], PREFIX))
            strings_add(out, now->items[i]);
    strings_add_all(out, &lacking);
    strings_free(&lacking);
}
