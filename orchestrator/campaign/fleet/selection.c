#include "campaign/fleet/selection.h"

#include <stdlib.h>
#include <string.h>

bool selection_names(const char *name, const struct hca_facts *card, const struct port_facts *port)
{
    size_t length = strlen(card->name);
    char *end;

    if (!text_starts_with(name, card->name))
        return false;
    return name[length] == '\0' ||
           (name[length] == ':' && strtol(name + length + 1, &end, 10) == port->port && !*end);
}

bool selection_lists(const struct strings *list, const struct hca_facts *card,
                     const struct port_facts *port)
{
    for (size_t i = 0; i < list->count; i++)
        if (selection_names(list->items[i], card, port))
            return true;
    return false;
}

bool selection_find_rails(const struct fleet *fleet, const char *name, bool rails[RAILS_MAX])
{
    bool by_model = false, anywhere = false;

    memset(rails, 0, RAILS_MAX * sizeof *rails);
    for (size_t cell = 0; cell < fleet->kind_count * fleet->rail_count; cell++) {
        const struct fleet_port *model = fleet->census[cell].model;

        if (model && selection_names(name, model->card, model->facts))
            by_model = rails[cell % fleet->rail_count] = true;
    }
    for (size_t n = 0; !by_model && n < fleet->node_count; n++) {
        for (size_t i = 0; i < fleet->nodes[n].port_count; i++) {
            const struct fleet_port *port = &fleet->nodes[n].ports[i];

            if (!selection_names(name, port->card, port->facts))
                continue;
            anywhere = true;
            if (port->rail != NONE)
                rails[port->rail] = true;
        }
    }
    return by_model || anywhere;
}

/* Marks the rails that the list stands for, and notes the names that no node has. */
static void mark_rails(const struct fleet *fleet, const struct strings *list, bool named[RAILS_MAX],
                       struct strings *notes)
{
    for (size_t i = 0; i < list->count; i++) {
        bool rails[RAILS_MAX];

        if (!selection_find_rails(fleet, list->items[i], rails) && notes)
            strings_addf(notes, "--exclude-hca names %s, which no node has", list->items[i]);
        for (size_t rail = 0; rail < fleet->rail_count; rail++)
            named[rail] |= rails[rail];
    }
}

void selection_apply(struct fleet *fleet, bool matched)
{
    const struct settings *settings = fleet->settings;
    bool asked[RAILS_MAX] = {false}, excluded[RAILS_MAX] = {false};

    mark_rails(fleet, &settings->hcas, asked, NULL);
    mark_rails(fleet, &settings->excluded_hcas, excluded, &fleet->notes);
    for (size_t n = 0; n < fleet->node_count; n++) {
        for (size_t i = 0; i < fleet->nodes[n].port_count; i++) {
            struct fleet_port *port = &fleet->nodes[n].ports[i];

            port->choice = CHOICE_NONE;
            if (selection_lists(&settings->excluded_hcas, port->card, port->facts) ||
                (matched && port->rail != NONE && excluded[port->rail]))
                port->choice = CHOICE_EXCLUDED;
            else if (settings->hcas.count && port->rail != NONE)
                port->choice = asked[port->rail] ? CHOICE_NAMED : CHOICE_NOT_NAMED;
        }
    }
}
