#include "campaign/fleet/arrival.h"

#include <stdlib.h>

#include "campaign/fleet/selection.h"

enum lack arrival_lack(const struct settings *settings, const struct hca_facts *card,
                       const struct port_facts *port)
{
    if (!port_is_active(port))
        return LACK_LINK;
    if (card->lacks_device_file)
        return LACK_DEVICE_FILE;
    if (port->link_layer == LINK_ETHERNET && !card->iwarp && settings->gid_index == UNKNOWN &&
        !port_is_addressed(port))
        return LACK_ADDRESS;
    if (port->dot1x == DOT1X_NOT_STARTED)
        return LACK_SUPPLICANT;
    return port->dot1x == DOT1X_UNAUTHORIZED ? LACK_AUTHORIZATION : LACK_NONE;
}

/* An Ethernet port says "Disabled" also while it waits for its carrier; its interfaces tell. */
bool arrival_is_disabled(const struct node_facts *facts, const struct port_facts *port)
{
    if (port_is_active(port) || !text_equal(port->physical_state, "Disabled"))
        return false;
    for (size_t i = 0; i < facts->netdev_count && port->link_layer == LINK_ETHERNET; i++)
        if (strings_contain(&port->netdevs, facts->netdevs[i].name) &&
            (facts->netdevs[i].enabled || facts->netdevs[i].addresses.count))
            return false;
    return true;
}

struct port {
    const struct hca_facts *card;
    const struct port_facts *facts;
};

struct survey {
    const struct settings *settings;
    const struct roster_node *node;
    const struct node_facts *facts;
    struct port *ports;
    size_t port_count;
};

static bool is_front_end(const struct port *port)
{
    return port_is_ethernet_front_end(port->facts);
}

static bool is_ready(const struct survey *survey, const struct port *port)
{
    return arrival_lack(survey->settings, port->card, port->facts) == LACK_NONE;
}

/* Of a physical function and its children, one that is ready is enough, and else the parent. */
static bool yields_to(const struct survey *survey, const struct port *port,
                      const struct port *other)
{
    const char *own = port->card->physical_function, *its = other->card->physical_function;

    if (other == port || other->card->management || is_front_end(other))
        return false;
    if (is_front_end(port))
        return true;
    if (!port->card->pci || port->facts->port != other->facts->port ||
        !text_equal(own ? own : port->card->pci, its ? its : other->card->pci))
        return false;
    return is_ready(survey, port) == is_ready(survey, other) ? own && !its
                                                             : is_ready(survey, other);
}

/* Which ports are rails is known only from the whole fleet, so all that may be one are awaited. */
static bool is_awaited(const struct survey *survey, const struct port *port)
{
    if (survey->settings->hcas.count)
        return selection_lists(&survey->settings->hcas, port->card, port->facts);
    for (size_t i = 0; i < survey->port_count; i++)
        if (yields_to(survey, port, &survey->ports[i]))
            return false;
    return !port->card->management && !port->facts->unused;
}

static bool is_excluded(const struct survey *survey, const struct port *port)
{
    for (size_t i = 0; i < survey->node->exclusion_count && !survey->settings->test_excluded; i++)
        if (survey->node->exclusions[i].hca &&
            selection_names(survey->node->exclusions[i].hca, port->card, port->facts))
            return true;
    return selection_lists(&survey->settings->excluded_hcas, port->card, port->facts);
}

static void count_port(const struct survey *survey, const struct port *port, struct arrival *out)
{
    if (!is_awaited(survey, port))
        return;
    if (is_excluded(survey, port))
        out->excluded++;
    else if (is_ready(survey, port))
        out->ready++;
    else if (!survey->settings->hcas.count && arrival_is_disabled(survey->facts, port->facts))
        out->disabled++;
    else
        out->lacking++;
}

static const char *find_absent(const struct survey *survey)
{
    const struct settings *settings = survey->settings;

    for (size_t i = 0; i < settings->hcas.count; i++) {
        const char *name = settings->hcas.items[i];
        bool found = strings_contain(&settings->excluded_hcas, name);

        for (size_t p = 0; p < survey->port_count && !found; p++)
            found = selection_names(name, survey->ports[p].card, survey->ports[p].facts);
        if (!found)
            return name;
    }
    return NULL;
}

static const char *find_bare_card(const struct node_facts *facts)
{
    for (size_t i = 0; i < facts->bare_card_count; i++) {
        const struct bare_card_facts *card = &facts->bare_cards[i];

        if (!card->bonded && !card->flash_recovery && !bare_card_is_lent(card))
            return card->pci;
    }
    return NULL;
}

struct arrival arrival_assess(const struct settings *settings, const struct roster_node *node,
                              const struct node_facts *facts)
{
    struct survey survey = {settings, node, facts};
    struct arrival out = {0};

    for (size_t i = 0; i < facts->hca_count; i++)
        for (size_t p = 0; p < facts->hcas[i].port_count; p++)
            *APPEND(survey.ports, survey.port_count) =
                (struct port){&facts->hcas[i], &facts->hcas[i].ports[p]};
    for (size_t i = 0; i < survey.port_count; i++)
        count_port(&survey, &survey.ports[i], &out);
    if (settings->hcas.count) {
        out.absent = find_absent(&survey);
        out.complete = !out.lacking && !out.absent;
    } else if (settings->expect.rails > 0) {
        out.short_of_ports = out.ready + out.excluded < (size_t)settings->expect.rails;
        out.complete = !out.short_of_ports;
    } else {
        out.bare_card = find_bare_card(facts);
        out.short_of_ports = (!out.ready && !out.excluded) ||
                             out.ready + out.excluded < settings->baseline.rail_count;
        out.complete = !out.short_of_ports && !out.lacking && !out.bare_card;
    }
    free(survey.ports);
    return out;
}
