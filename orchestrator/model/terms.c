#include "model/terms.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "model/expectation.h"

const char *terms_value_in(const char *entry, const char *name)
{
    return text_starts_with(entry, name) && entry[strlen(name)] == '=' ? entry + strlen(name) + 1
                                                                       : NULL;
}

const char *terms_value(const struct strings *terms, const char *name)
{
    for (size_t i = terms->count; i-- > 0;)
        if (terms_value_in(terms->items[i], name))
            return terms_value_in(terms->items[i], name);
    return NULL;
}

char *terms_list(const struct strings *terms, const char *name)
{
    struct buffer list = {0};

    for (size_t i = 0; i < terms->count; i++) {
        const char *value = terms_value_in(terms->items[i], name);

        if (value && *value)
            buffer_printf(&list, "%s%s", list.length ? "," : "", value);
    }
    return buffer_take(&list);
}

/* The list was checked when it was given. */
static struct settings checks_of(const struct strings *terms)
{
    char *list = terms_list(terms, "checks");
    struct settings settings = {0};
    struct error ignored;

    settings_add_checks(&settings, list, &ignored);
    free(list);
    return settings;
}

static unsigned named_checks(const struct strings *terms)
{
    struct settings settings = checks_of(terms);

    return settings_named_checks(&settings);
}

bool terms_want(const struct strings *terms, enum check check)
{
    struct settings settings = checks_of(terms);

    return settings_want(&settings, check);
}

/* The value that --expect gives the key, or NULL. The caller frees it. */
static char *expected(const struct strings *terms, const char *key)
{
    char *list = terms_list(terms, "expect"), *value = expectation_value(list, key);

    free(list);
    return value;
}

/* A finding without a subject may rest on any key. */
static bool is_subject(const struct open_finding *finding, const struct expectation_key *key)
{
    const char *subject = terms_value(&finding->terms, "subject");

    return !subject || text_equal(subject, key->name);
}

static bool rests_on_baseline(const struct open_finding *finding)
{
    const char *subject = terms_value(&finding->terms, "subject");
    char *asked = subject ? expected(&finding->terms, subject) : NULL;
    bool rests = !subject || (*subject && !asked);

    free(asked);
    return rests;
}

/* Whether `now` asks less than the finding rests on, or overrides that part of its baseline. */
static bool expects_less(const struct open_finding *finding, const struct strings *now)
{
    bool less = false;

    for (const struct expectation_key *key = expectation_keys; key->name; key++) {
        char *was = expected(&finding->terms, key->name), *is = expected(now, key->name);

        if (is_subject(finding, key))
            less |= was ? !is || !expectation_includes(key, is, was)
                        : is && terms_value(&finding->terms, "subject");
        free(was);
        free(is);
    }
    return less;
}

/*
 * Adds "expect=..." entries: those of `now`, and then what it lacks; none if it lacks none. Another
 * version, or a value in place of the baseline's, is a decision of the user's and stays.
 */
static void restore_expect(const struct open_finding *finding, const struct strings *now,
                           struct strings *out)
{
    struct strings lacking = {0};

    for (const struct expectation_key *key = expectation_keys; key->name; key++) {
        char *was = expected(&finding->terms, key->name), *is = expected(now, key->name);

        if (was && is_subject(finding, key) &&
            (!is || (key->kind != EXPECT_VERSION && !expectation_includes(key, is, was)))) {
            bool joins = is && key->kind == EXPECT_TOOLS && strcasecmp(is, "none") != 0;

            strings_addf(&lacking, "expect=%s=%s%s%s", key->name, joins ? is : "", joins ? "+" : "",
                         was);
        }
        free(was);
        free(is);
    }
    for (size_t i = 0; lacking.count && i < now->count; i++)
        if (terms_value_in(now->items[i], "expect"))
            strings_add(out, now->items[i]);
    strings_add_all(out, &lacking);
    strings_free(&lacking);
}

enum comparison {
    SAME,
    AT_LEAST,
    NO_NEW,      /* the same limit, or none */
    SAME_CHECKS, /* it names at least the same */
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
    return may_be_expected(f) && rests_on_baseline(f);
}

static bool may_be_required(const struct open_finding *f)
{
    return f->kind == FINDING_TOOL && f->check == CHECK_TOOLS;
}

static bool may_be_of_vnic(const struct open_finding *f)
{
    return f->kind == FINDING_PROVISION || (f->part_count && f->parts->address);
}

/* Which findings rest on which options. --expect is compared key by key, apart from these. */
static const struct term {
    const char *name;
    enum comparison comparison;
    bool (*bears_on)(const struct open_finding *finding);
    const char *lowered;
    const char *least;      /* the value that asks for nothing */
    const char *usual;      /* the value without the option */
    enum quantity quantity; /* for AT_LEAST */
    bool by_user;           /* a rerun does not bring it back by itself */
} all_terms[] = {
    {"soak", AT_LEAST, is_soaked, "it needs as long a --soak", .quantity = QUANTITY_TIME},
    {"memory", SAME, is_of_memory, "it needs the same --memory", "host"},
    {"size", AT_LEAST, is_sporadic, "it needs as large a --size", .usual = "16M", QUANTITY_BYTES},
    {"duration", AT_LEAST, is_sporadic, "it needs as long a --duration", .usual = "2",
     QUANTITY_SECONDS},
    {"qps", AT_LEAST, is_sporadic, "it needs as many --qps", .usual = "4"},
    {"rails", AT_LEAST, counts_rails, "it needs as many --rails", "all"},
    {"rails", NO_NEW, needs_all_rails, "it needs the load that --rails takes away", "all"},
    {"hca", NO_NEW, needs_all_rails, "it needs the load that --hca takes away", ""},
    {"exclude-hca", NO_NEW, needs_all_rails, "it needs the load that --exclude-hca takes away", ""},
    {"baseline", SAME, may_be_of_baseline, "it needs the same --baseline", "none"},
    {"checks", SAME_CHECKS, may_be_required, "it needs the same --checks", .by_user = true},
    {"secondary-vnic", SAME, may_be_of_vnic, "it needs the same --secondary-vnic", .by_user = true},
};

bool terms_include(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(all_terms); i++)
        if (text_equal(all_terms[i].name, name))
            return true;
    return text_equal(name, "expect");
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
    if (term->comparison == SAME_CHECKS)
        return named_checks(&finding->terms) & ~named_checks(now);
    if (term->comparison == AT_LEAST)
        return (is ? quantity_parse(term->quantity, is) : 0) < quantity_parse(term->quantity, was);
    return !text_equal(is, was);
}

const char *terms_lowered(const struct open_finding *finding, const struct strings *now)
{
    for (const struct term *term = all_terms; term < all_terms + COUNT_OF(all_terms); term++)
        if (is_lowered(term, finding, now))
            return term->lowered;
    if (may_be_expected(finding) && expects_less(finding, now))
        return "--expect asks for less than it fell short of";
    return NULL;
}

/* Another baseline is a decision of the user's, and stays. */
void terms_restore(const struct open_finding *finding, const struct strings *now,
                   struct strings *out)
{
    if (may_be_expected(finding))
        restore_expect(finding, now, out);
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
            if (terms_value_in(finding->terms.items[i], term->name))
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
