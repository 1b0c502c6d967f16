#include "cli/rerun_options.h"

#include <stdlib.h>
#include <unistd.h>

#include "model/record.h"
#include "model/terms.h"

/* Whether `a` sets an option that changes a rail's figure otherwise than `b` does. */
static bool changes_figures(const struct strings *a, const struct strings *b)
{
    static const char *const names[] = {
        "size=", "memory=", "qps=", "rails=", "hca=", "exclude-hca="};

    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < COUNT_OF(names); j++)
            if (text_starts_with(a->items[i], names[j]) && !strings_contain(b, a->items[i]))
                return true;
    return false;
}

/* Whether the call gives an option that bears on the verdict, with a value that is new. */
static bool asks_anew(const struct given *given, const struct strings *stored)
{
    static const char *const names[] = {"baseline", "shape", "secondary-vnic", NULL};
    static const char *const not_of_verdict[] = {"force",      "deadline",  "timeout",
                                                 "wait-ready", "max-pairs", "test-excluded",
                                                 "daemons",    NULL};
    bool any = false;

    for (const struct setting *s = given->settings; s < END_OF(given->settings, given->count);
         s++) {
        char *entry = xasprintf("%s=%s", s->spec->name, s->value);
        bool is_setting =
            s->spec->offset - offsetof(struct options, settings) < sizeof(struct settings);

        any |= (is_setting || names_find(names, s->spec->name) >= 0) &&
               names_find(not_of_verdict, s->spec->name) < 0 && !strings_contain(stored, entry);
        free(entry);
    }
    return any;
}

static char *name_of(const char *entry)
{
    return xstrndup(entry, strcspn(entry, "="));
}

static void forget_names(struct strings *list, const struct strings *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        char *name = name_of(entries->items[i]);

        options_forget(list, name);
        free(name);
    }
}

static enum inheritance inheritance_of(const char *entry)
{
    char *name = name_of(entry);
    const struct option_spec *spec = option_specs;

    while (spec->name && !(spec->commands & COMMAND_RERUN && text_equal(spec->name, name)))
        spec++;
    free(name);
    return spec->inheritance;
}

/* It takes a limit back, and so cannot narrow a rerun. */
static bool widens(const char *entry)
{
    return text_equal(entry, "hca=") || text_equal(entry, "exclude-hca=") ||
           strcasecmp(entry, "rails=all") == 0;
}

/* What holds for the next rerun: all that this one inherited, and of its own what is lasting. */
static void pass_on(struct options *options, const struct strings *inherited)
{
    for (size_t i = 0; i < inherited->count; i++)
        if (inheritance_of(inherited->items[i]) == INHERITED_FROM_RUN)
            strings_add(&options->passed_on, inherited->items[i]);
    for (size_t i = 0; i < options->inherited.count; i++) {
        const char *entry = options->inherited.items[i];
        char *name = name_of(entry);

        if (widens(entry))
            options_forget(&options->passed_on, name);
        if (widens(entry) || inheritance_of(entry) == INHERITED_ALWAYS)
            strings_add(&options->passed_on, entry);
        free(name);
    }
}

/* `changes` take the place of the parent's options of their names. */
static int settle(struct invocation *call, const struct parent *parent,
                  const struct strings *changes, struct error *err)
{
    struct strings first = {0};
    struct given stored = {0};
    int status = 0;

    for (size_t i = 0; i < parent->passed_on.count; i++)
        if (inheritance_of(parent->passed_on.items[i]) != INHERITED_NEVER)
            strings_add(&first, parent->passed_on.items[i]);
    if (command_gives(call, "shape"))
        status = command_forget_shape(&first, err);
    forget_names(&first, changes);
    strings_add_all(&first, changes);
    if (status == 0 && (given_from_stored(&first, &stored, err) < 0 ||
                        command_settle_options(call, &stored, err) < 0))
        status = -1;
    given_free(&stored);
    strings_free(&first);
    return status;
}

int rerun_inherit_options(struct invocation *call, struct parent *parent, struct error *err)
{
    parent->outdated =
        asks_anew(&call->arguments, &parent->options) || asks_anew(&call->config, &parent->options);
    if (settle(call, parent, &(struct strings){0}, err) < 0)
        return -1;
    pass_on(&call->options, &parent->passed_on);
    return 0;
}

/* What the open findings need that the inherited options would deny them. */
struct needs {
    const struct invocation *call;
    struct strings now; /* the options as they stand with `changes` */
    struct strings changes;
    unsigned checks;
    unsigned named_checks;
    struct strings rails;
};

/* What the user gives to this very rerun stands. Frees `entries`. */
static void change(struct needs *needs, struct strings *entries)
{
    forget_names(&needs->changes, entries);
    forget_names(&needs->now, entries);
    for (size_t i = 0; i < entries->count; i++) {
        const char *entry = entries->items[i];
        char *name = name_of(entry);

        strings_add(&needs->now, entry);
        if (!command_gives(needs->call, name) &&
            !(text_equal(name, "baseline") && access(strchr(entry, '=') + 1, R_OK) < 0))
            strings_add(&needs->changes, entry);
        free(name);
    }
    strings_free(entries);
}

/* Frees `items`. */
static void change_list(struct needs *needs, const char *name, struct strings *items)
{
    struct strings entries = {0};
    char *list = strings_join(items, ",");

    strings_addf(&entries, "%s=%s", name, list);
    change(needs, &entries);
    strings_free(items);
    free(list);
}

static void add_needs(struct needs *needs, const struct open_finding *finding,
                      const struct parent *parent, const struct roster *roster)
{
    struct strings entries = {0};
    bool any = false;
    unsigned named;

    for (const struct open_part *p = finding->parts;
         p < END_OF(finding->parts, finding->part_count); p++) {
        size_t place = rerun_place_of(parent, p, &needs->call->options.settings);
        const char *rail = p->rail ? p->rail : p->hca;

        if (place == SIZE_MAX || roster_node_is_spare(&roster->nodes[place]))
            continue;
        any = true;
        if (rail && !strings_contain(&needs->rails, rail))
            strings_add(&needs->rails, rail);
    }
    if (!any)
        return;
    needs->checks |= terms_checks_needed(finding, &named);
    needs->named_checks |= named;
    terms_restore(finding, &needs->now, &entries);
    change(needs, &entries);
}

/*
 * A list of checks has no way to say "the default set, and this", and to name `tools` demands every
 * tool. So `tools` comes back only with the default set, unless the finding's campaign named it.
 */
static unsigned checks_for(const struct needs *needs, unsigned named)
{
    unsigned wanted = 0, usual = 0, tools = 1u << CHECK_TOOLS & ~needs->named_checks;

    for (enum check check = 0; check < CHECK_COUNT; check++) {
        wanted |= (unsigned)settings_want(&(struct settings){.checks = named}, check) << check;
        usual |= (unsigned)settings_want(&(struct settings){0}, check) << check;
    }
    if (!(needs->checks & ~wanted) && !(needs->named_checks & ~named))
        return named;
    if (needs->checks & ~wanted & tools && !(needs->checks & ~usual) && !needs->named_checks)
        return 0;
    return (named ? named : 1u << CHECK_LINKS | 1u << CHECK_RDMA) | (needs->checks & ~tools);
}

static void restore_checks(struct needs *needs, const struct settings *settings)
{
    unsigned checks = checks_for(needs, settings->checks);
    struct strings names = {0};

    for (enum check check = 0; check < CHECK_COUNT; check++)
        if (checks >> check & 1)
            strings_add(&names, check_names[check]);
    if (checks != settings->checks)
        change_list(needs, "checks", &names);
    strings_free(&names);
    if (settings->passive && needs->checks >> CHECK_RDMA) {
        strings_add(&names, "no");
        change_list(needs, "passive", &names);
    }
}

static bool names_any(const char *name, const struct strings *labels)
{
    for (size_t i = 0; i < labels->count; i++)
        if (label_is_of(labels->items[i], name) || label_is_of(name, labels->items[i]))
            return true;
    return false;
}

/* A limit that a finding has already lifted as a whole stays lifted. */
static void restore_hcas(struct needs *needs, const struct settings *settings)
{
    const char *rails = terms_value(&needs->changes, "rails");
    struct strings kept = {0}, chosen = {0};
    bool too_few;

    for (size_t i = 0; i < settings->excluded_hcas.count; i++)
        if (!names_any(settings->excluded_hcas.items[i], &needs->rails))
            strings_add(&kept, settings->excluded_hcas.items[i]);
    too_few = rails && settings->hcas.count && settings->hcas.count < strtoul(rails, NULL, 10);
    if (kept.count < settings->excluded_hcas.count && !terms_value(&needs->changes, "exclude-hca"))
        change_list(needs, "exclude-hca", &kept);
    strings_add_all(&chosen, &settings->hcas);
    for (size_t i = 0; settings->hcas.count && i < needs->rails.count; i++)
        if (!names_any(needs->rails.items[i], &chosen))
            strings_add(&chosen, needs->rails.items[i]);
    if (too_few) /* for the --rails that was brought back */
        strings_free(&chosen);
    if (chosen.count != settings->hcas.count && !terms_value(&needs->changes, "hca"))
        change_list(needs, "hca", &chosen);
    strings_free(&kept);
    strings_free(&chosen);
}

int rerun_restore_options(struct invocation *call, const struct parent *parent,
                          const struct roster *roster, struct strings *restored, struct error *err)
{
    struct strings passed_on = {0};
    struct needs needs = {call};
    int status = 0;

    strings_add_all(&needs.now, &call->options.inherited);
    for (size_t i = 0; i < parent->open.count; i++)
        add_needs(&needs, &parent->open.items[i], parent, roster);
    restore_checks(&needs, &call->options.settings);
    restore_hcas(&needs, &call->options.settings);
    if (needs.changes.count) {
        strings_add_all(&passed_on, &call->options.passed_on);
        status = settle(call, parent, &needs.changes, err);
        strings_free(&call->options.passed_on);
        call->options.passed_on = passed_on;
    }
    strings_add_all(restored, &needs.changes);
    strings_free(&needs.now);
    strings_free(&needs.changes);
    strings_free(&needs.rails);
    return status;
}

bool rerun_changes_figures(const struct invocation *call, const struct parent *parent)
{
    return changes_figures(&call->options.inherited, &parent->options) ||
           changes_figures(&parent->options, &call->options.inherited);
}
