/*
 * A name in --hca stands for the rail that whole nodes call so. On a node whose cards have been
 * renumbered it would otherwise pick the wrong card.
 */
#include <stdlib.h>
#include <string.h>

#include "campaign/fleet.h"
#include "campaign/output.h"
#include "campaign/standing.h"

static bool is_called(const struct hca *hca, const char *name)
{
    size_t length = strlen(hca->card->name);
    char *end;

    if (!text_starts_with(name, hca->card->name))
        return false;
    return name[length] == '\0' ||
           (name[length] == ':' && strtol(name + length + 1, &end, 10) == hca->port->port && !*end);
}

bool choice_lists(const struct strings *list, const struct hca *hca)
{
    for (size_t i = 0; i < list->count; i++)
        if (is_called(hca, list->items[i]))
            return true;
    return false;
}

/* Marks the rails that a name stands for, and returns whether any HCA is called so. */
static bool find_rails(const struct campaign *c, const char *name, bool *rails)
{
    bool by_model = false, anywhere = false;

    for (size_t rail = 0; rail < c->rail_count; rail++) {
        rails[rail] = false;
        for (size_t i = 0; i < c->rails[rail].model_count; i++)
            rails[rail] |= is_called(c->rails[rail].models[i], name);
        by_model |= rails[rail];
    }
    for (size_t n = 0; !by_model && n < c->node_count; n++) {
        for (size_t i = 0; i < c->nodes[n].hca_count; i++) {
            const struct hca *hca = &c->nodes[n].hcas[i];

            anywhere |= is_called(hca, name);
            if (hca->rail != NONE)
                rails[hca->rail] |= is_called(hca, name);
        }
    }
    return by_model || anywhere;
}

static bool holds_any(const struct node *node, const bool *rails)
{
    for (size_t i = 0; i < node->hca_count; i++)
        if (node->hcas[i].rail != NONE && rails[node->hcas[i].rail])
            return true;
    return false;
}

static void report_absent(struct campaign *c, const char *name, bool *rails)
{
    if (strings_contain(&c->settings->excluded_hcas, name))
        return;
    find_rails(c, name, rails);
    for (size_t n = 0; n < c->node_count; n++) {
        struct finding *finding;

        if (c->nodes[n].state != NODE_PRESENT || holds_any(&c->nodes[n], rails))
            continue;
        finding = finding_make(c, FINDING_MISSING, readiness_severity(c, n), n, name,
                               "is named in --hca and is not there");
        readiness_add_inventory(c, &c->nodes[n], finding);
        finding_advise(finding,
                       "check the name; if it is right, look for the card in lspci and dmesg");
        finding_file(c, finding);
    }
}

/* By rail: whether a name of the list stands for it. The caller frees the result. */
static bool *rails_named(struct campaign *c, const struct strings *list, bool *scratch)
{
    bool *named = xcalloc(c->rail_count, sizeof *named);

    for (size_t i = 0; i < list->count; i++) {
        if (!find_rails(c, list->items[i], scratch) && list == &c->settings->excluded_hcas)
            output_note(c, "--exclude-hca names %s, which no node has", list->items[i]);
        for (size_t rail = 0; rail < c->rail_count; rail++)
            named[rail] |= scratch[rail];
    }
    return named;
}

void choice_apply(struct campaign *c)
{
    const struct settings *settings = c->settings;
    bool *scratch = xcalloc(c->rail_count, sizeof *scratch);
    bool *asked = rails_named(c, &settings->hcas, scratch);
    bool *excluded = rails_named(c, &settings->excluded_hcas, scratch);

    standing_apply(c);
    for (size_t n = 0; n < c->node_count; n++) {
        for (size_t i = 0; i < c->nodes[n].hca_count; i++) {
            struct hca *hca = &c->nodes[n].hcas[i];

            if (standing_withholds_hca(hca))
                continue;
            if (choice_lists(&settings->excluded_hcas, hca) ||
                (hca->rail != NONE && excluded[hca->rail])) {
                hca->use = USE_EXCLUDED;
                hca->reason = "named in --exclude-hca";
            } else if (settings->hcas.count && hca->rail != NONE && !asked[hca->rail]) {
                hca->use = USE_UNUSED;
                hca->reason = "not named in --hca";
            }
        }
    }
    for (size_t i = 0; i < settings->hcas.count; i++)
        report_absent(c, settings->hcas.items[i], scratch);
    free(excluded);
    free(asked);
    free(scratch);
}
