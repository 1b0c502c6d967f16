#include "options/inheritance.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "model/record.h"
#include "model/terms.h"
#include "options/in_effect.h"
#include "options/shape.h"

/* Whether the call gives an option that bears on the verdict, with a value that is new. */
static bool asks_anew(const struct given *given, const struct strings *stored)
{
    bool any = false;

    for (size_t i = 0; i < given->count; i++) {
        const struct given_option *option = &given->options[i];
        char *entry = xasprintf("%s=%s", option->spec->name, option->value);

        any |= option->spec->classes & CLASS_VERDICT && !strings_contain(stored, entry);
        free(entry);
    }
    return any;
}

/* An option of a newer railcheck has the table's last row, which is in no class. */
static const struct option_spec *spec_of(const char *entry)
{
    const struct option_spec *spec = option_specs;

    while (spec->name && !(spec->commands & COMMAND_RERUN && terms_value_in(entry, spec->name)))
        spec++;
    return spec;
}

static void forget_names(struct strings *list, const struct strings *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        options_forget(list, spec_of(entries->items[i])->name);
}

/* What holds for the next rerun: all that this one inherited, and of its own what is lasting. */
static void pass_on(struct options *options, const struct strings *inherited)
{
    for (size_t i = 0; i < inherited->count; i++)
        if (spec_of(inherited->items[i])->classes & CLASS_NARROWS)
            strings_add(&options->passed_on, inherited->items[i]);
    for (size_t i = 0; i < options->inherited.count; i++) {
        const char *entry = options->inherited.items[i];
        const struct option_spec *spec = spec_of(entry);
        bool lifts = spec->classes & CLASS_LIMIT && option_is_unset(spec, strchr(entry, '=') + 1);

        if (lifts)
            options_forget(&options->passed_on, spec->name);
        if (lifts || !(spec->classes & (CLASS_NARROWS | CLASS_NOT_INHERITED)))
            strings_add(&options->passed_on, entry);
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
        if (!(spec_of(parent->passed_on.items[i])->classes & CLASS_NOT_INHERITED))
            strings_add(&first, parent->passed_on.items[i]);
    if (invocation_gives(call, "shape"))
        status = shape_forget(&first, err);
    forget_names(&first, changes);
    strings_add_all(&first, changes);
    if (status == 0 &&
        (given_from_stored(&first, &stored, err) < 0 || invocation_settle(call, &stored, err) < 0))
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
        const char *value = strchr(entry, '=') + 1;
        const struct option_spec *spec = spec_of(entry);

        strings_add(&needs->now, entry);
        if (!invocation_gives(needs->call, spec->name) &&
            (spec->type != OPTION_PATH || (access(value, R_OK) == 0 && !file_is_stream(value))))
            strings_add(&needs->changes, entry);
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
 * To name a check is to require it, and to name `tools` demands every tool. So where a check must
 * come back without being required, the list is written as changes to the default set.
 */
static void list_checks(unsigned chosen, unsigned named, struct strings *out)
{
    unsigned usual = settings_chosen_checks(&(struct settings){0});

    named |= chosen & ~usual;
    for (enum check check = 0; check < CHECK_COUNT; check++)
        if (named >> check & 1)
            strings_addf(out, "%s%s", named == chosen ? "" : "+", check_names[check]);
        else if (named != chosen && (usual & ~chosen) >> check & 1)
            strings_addf(out, "-%s", check_names[check]);
}

static void restore_checks(struct needs *needs, const struct settings *settings)
{
    unsigned chosen = settings_chosen_checks(settings), named = settings_named_checks(settings);
    unsigned lacking = needs->checks & ~chosen;
    struct strings names = {0};

    if (lacking || needs->named_checks & ~named) {
        list_checks(chosen | lacking,
                    named | needs->named_checks | (lacking & ~(1u << CHECK_TOOLS)), &names);
        change_list(needs, "checks", &names);
    }
    if (settings->passive && needs->checks & checks_of_pairs()) {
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

/* It compares values, not how they were written or whether they were defaults. */
bool rerun_changes_figures(const struct invocation *call, const struct parent *parent)
{
    struct given stored = {0};
    struct options earlier;
    struct error ignored;
    bool differs;

    options_init(&earlier);
    differs = given_from_stored(&parent->options, &stored, &ignored) < 0 ||
              options_apply(&earlier, &stored, &ignored) < 0;
    for (const struct option_spec *spec = option_specs; !differs && spec->name; spec++) {
        char *was, *is;

        if (!(spec->classes & CLASS_BANDWIDTH))
            continue;
        was = in_effect_json(&earlier, spec);
        is = in_effect_json(&call->options, spec);
        differs = !text_equal(was, is);
        free(was);
        free(is);
    }
    options_free(&earlier);
    given_free(&stored);
    return differs;
}
