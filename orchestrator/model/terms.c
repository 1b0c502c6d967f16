#include "model/terms.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "model/settings.h"
#include "model/terms_expect.h"

enum comparison {
    SAME,
    AT_LEAST,
    NO_NEW,   /* the same limit, or none */
    INCLUDES, /* each item of a list */
};

/* What a soak has heated stays slow, so its last failure may have been outside the soak. */
static bool is_soaked(const struct open_finding *f)
{
    return f->soak || (f->check == CHECK_RDMA && f->kind != FINDING_NO_TRAFFIC &&
                       f->kind != FINDING_NOT_READY && f->kind != FINDING_FABRIC);
}

static bool is_of_memory(const struct open_finding *f)
{
    return f->check == CHECK_RDMA || f->kind == FINDING_NOT_READY;
}

/* No gate stands for these, and less traffic gives them fewer chances to show. */
static bool is_sporadic(const struct open_finding *f)
{
    return f->check == CHECK_RDMA &&
           (f->kind == FINDING_CORRUPT || f->kind == FINDING_ERRORS || f->kind == FINDING_FLAKY);
}

/*
 * A rail that passed its gates may have lagged only because the node's others were loaded. And a
 * fleet's median is that of all its rails.
 */
static bool needs_all_rails(const struct open_finding *f)
{
    if (f->check != CHECK_RDMA || !(f->gate_gbps > 0 || f->limit_us > 0))
        return false;
    return (open_finding_is_of_fleet(f) && !f->hca) ||
           (f->severity == SEVERITY_WARNING &&
            (f->kind == FINDING_SLOW || f->kind == FINDING_DRIFT));
}

static bool counts_rails(const struct open_finding *f)
{
    return open_finding_is_of_facts(f) && !f->hca && f->severity == SEVERITY_FAULT &&
           (f->kind == FINDING_MISSING || f->kind == FINDING_NOT_READY);
}

static bool may_be_expected(const struct open_finding *f)
{
    return open_finding_is_of_facts(f) && (f->kind == FINDING_MISMATCH || f->kind == FINDING_TOOL ||
                                           (f->kind == FINDING_MISSING && !f->hca));
}

static bool may_be_of_baseline(const struct open_finding *f)
{
    return may_be_expected(f) && terms_rest_on_baseline(f);
}

static bool may_be_required(const struct open_finding *f)
{
    return f->kind == FINDING_TOOL && f->check == CHECK_TOOLS;
}

static bool may_be_of_vnic(const struct open_finding *f)
{
    return f->kind == FINDING_PROVISION || (f->part_count && f->parts->address);
}

/* The view `terms` must list each name. */
static const struct term {
    const char *name;
    enum comparison comparison;
    bool (*bears_on)(const struct open_finding *finding);
    const char *lowered;
    const char *least; /* the value that asks for nothing */
    const char *usual; /* the value without the option */
    bool by_user;      /* a rerun does not bring it back by itself */
} all_terms[] = {
    {"soak", AT_LEAST, is_soaked, "it needs as long a --soak"},
    {"memory", SAME, is_of_memory, "it needs the same --memory", "host"},
    {"size", AT_LEAST, is_sporadic, "it needs as large a --size", .usual = "16M"},
    {"duration", AT_LEAST, is_sporadic, "it needs as long a --duration", .usual = "2"},
    {"qps", AT_LEAST, is_sporadic, "it needs as many --qps", .usual = "4"},
    {"rails", AT_LEAST, counts_rails, "it needs as many --rails", "all"},
    {"rails", NO_NEW, needs_all_rails, "it needs the load that --rails takes away", "all"},
    {"hca", NO_NEW, needs_all_rails, "it needs the load that --hca takes away", ""},
    {"exclude-hca", NO_NEW, needs_all_rails, "it needs the load that --exclude-hca takes away", ""},
    {"baseline", SAME, may_be_of_baseline, "it needs the same --baseline", "none"},
    {"checks", INCLUDES, may_be_required, "it needs the same --checks", .by_user = true},
    {"secondary-vnic", SAME, may_be_of_vnic, "it needs the same --secondary-vnic", .by_user = true},
};

static const char *value_in(const char *entry, const char *name)
{
    return text_starts_with(entry, name) && entry[strlen(name)] == '=' ? entry + strlen(name) + 1
                                                                       : NULL;
}

const char *terms_value(const struct strings *terms, const char *name)
{
    for (size_t i = terms->count; i-- > 0;)
        if (value_in(terms->items[i], name))
            return value_in(terms->items[i], name);
    return NULL;
}

static void list_items(const struct strings *terms, const char *name, struct strings *out)
{
    for (size_t i = 0; i < terms->count; i++) {
        char *copy = xstrdup(value_in(terms->items[i], name)), *rest = copy;

        for (const char *item; (item = strsep(&rest, ", \t"));)
            if (*item)
                strings_add(out, item);
        free(copy);
    }
}

static unsigned named_checks(const struct strings *terms)
{
    struct strings names = {0};
    unsigned checks = 0;

    list_items(terms, "checks", &names);
    for (size_t i = 0; i < names.count; i++)
        for (enum check check = 0; check < CHECK_COUNT; check++)
            checks |= (unsigned)(strcasecmp(names.items[i], check_names[check]) == 0) << check;
    strings_free(&names);
    return checks;
}

bool terms_want(const struct strings *terms, enum check check)
{
    return settings_want(&(struct settings){.checks = named_checks(terms)}, check);
}

/* The value was checked when it was given. */
static double amount(const struct term *term, const char *value)
{
    static const double of_size[] = {0x1p10, 0x1p20, 0x1p30}, of_time[] = {60, 3600, 86400};
    bool size = text_equal(term->name, "size");
    const char *letters = size ? "kmg" : "mhd", *letter;
    char *unit;
    double number = strtod(value, &unit);

    unit += strspn(unit, " ");
    letter = *unit ? strchr(letters, tolower((unsigned char)*unit)) : NULL;
    return letter ? number * (size ? of_size : of_time)[letter - letters] : number;
}

static bool includes(const struct strings *now, const struct strings *then, const char *name)
{
    struct strings have = {0}, wanted = {0};
    bool all = true;

    list_items(now, name, &have);
    list_items(then, name, &wanted);
    for (size_t i = 0; i < wanted.count; i++)
        all &= strings_contain(&have, wanted.items[i]);
    strings_free(&have);
    strings_free(&wanted);
    return all;
}

static const char *value_of(const struct term *term, const struct strings *terms)
{
    const char *value = terms_value(terms, term->name);

    if (!value)
        return term->usual;
    return term->least && strcasecmp(value, term->least) == 0 ? NULL : value;
}

static bool is_lowered(const struct term *term, const struct open_finding *finding,
                       const struct strings *now)
{
    const char *was = value_of(term, &finding->terms), *is = value_of(term, now);

    if (term->comparison == NO_NEW)
        return is && !text_equal(is, was) && term->bears_on(finding);
    if (!was || !term->bears_on(finding))
        return false;
    if (term->comparison == INCLUDES)
        return !includes(now, &finding->terms, term->name);
    if (term->comparison == AT_LEAST)
        return (is ? amount(term, is) : 0) < amount(term, was);
    return !text_equal(is, was);
}

const char *terms_lowered(const struct open_finding *finding, const struct strings *now)
{
    for (const struct term *term = all_terms; term < all_terms + COUNT_OF(all_terms); term++)
        if (is_lowered(term, finding, now))
            return term->lowered;
    if (may_be_expected(finding) && terms_expect_less(finding, now))
        return "--expect asks for less than it fell short of";
    return NULL;
}

/* Another baseline is a decision of the user's, and stays. */
void terms_restore(const struct open_finding *finding, const struct strings *now,
                   struct strings *out)
{
    if (may_be_expected(finding))
        terms_restore_expect(finding, now, out);
    for (const struct term *term = all_terms; term < all_terms + COUNT_OF(all_terms); term++) {
        const char *is = value_of(term, now);

        if (term->by_user || !is_lowered(term, finding, now) ||
            (term->bears_on == may_be_of_baseline && is && *is))
            continue;
        if (term->comparison == NO_NEW || !terms_value(&finding->terms, term->name)) {
            strings_addf(out, "%s=%s", term->name, term->usual ? term->usual : term->least);
            continue;
        }
        for (size_t i = 0; i < finding->terms.count; i++)
            if (value_in(finding->terms.items[i], term->name))
                strings_add(out, finding->terms.items[i]);
    }
}

unsigned terms_checks_needed(const struct open_finding *finding, unsigned *named)
{
    *named = may_be_required(finding) ? named_checks(&finding->terms) : 0;
    if (open_finding_is_absence(finding))
        return 0;
    if (finding->kind == FINDING_NOT_READY && finding->part_count && finding->parts->hca)
        return 1u << finding->check | 1u << CHECK_RDMA;
    return *named | 1u << finding->check;
}
