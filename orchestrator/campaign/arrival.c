#include "campaign/arrival.h"

#include <stdlib.h>

#include "campaign/fleet.h"
#include "campaign/rank.h"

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

struct survey {
    const struct settings *settings;
    const struct roster_node *node;
    const struct node_facts *facts;
    struct hca *ports;
    size_t port_count;
    enum rank rails;
};

static void list_ports(struct survey *survey, const struct node_facts *facts)
{
    for (size_t i = 0; i < facts->hca_count; i++) {
        for (size_t p = 0; p < facts->hcas[i].port_count; p++) {
            struct hca *hca = APPEND(survey->ports, survey->port_count);

            *hca = (struct hca){&facts->hcas[i], &facts->hcas[i].ports[p]};
            survey->rails = rank_of(hca) < survey->rails ? rank_of(hca) : survey->rails;
        }
    }
}

static bool is_called(const struct hca *hca, char *name)
{
    return choice_lists(&(struct strings){&name, 1}, hca);
}

static bool is_excluded(const struct survey *survey, const struct hca *hca)
{
    for (size_t i = 0; i < survey->node->exclusion_count && !survey->settings->test_excluded; i++)
        if (survey->node->exclusions[i].hca && is_called(hca, survey->node->exclusions[i].hca))
            return true;
    return choice_lists(&survey->settings->excluded_hcas, hca);
}

static void count_port(const struct survey *survey, const struct hca *hca, struct arrival *out)
{
    const struct strings *named = &survey->settings->hcas;

    if (named->count ? !choice_lists(named, hca)
                     : rank_of(hca) > survey->rails || hca->port->unused)
        return;
    if (is_excluded(survey, hca))
        out->excluded++;
    else if (arrival_lack(survey->settings, hca->card, hca->port) == LACK_NONE)
        out->ready++;
    else if (!named->count && arrival_is_disabled(survey->facts, hca->port))
        out->disabled++;
    else
        out->lacking++;
}

static const char *find_absent(const struct survey *survey)
{
    const struct settings *settings = survey->settings;

    for (size_t i = 0; i < settings->hcas.count; i++) {
        bool found = strings_contain(&settings->excluded_hcas, settings->hcas.items[i]);

        for (size_t p = 0; p < survey->port_count && !found; p++)
            found = is_called(&survey->ports[p], settings->hcas.items[i]);
        if (!found)
            return settings->hcas.items[i];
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
    struct survey survey = {settings, node, facts, .rails = RANK_FRONT_END};
    struct arrival out = {0};

    list_ports(&survey, facts);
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
