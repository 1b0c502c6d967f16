#include "agent/discover/affinity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/discover/pci.h"

/* A GPU or an HCA. */
struct place {
    const char *name;
    char **nearest; /* where its partner's name goes */
    const char *pci;
    char *path;
    int numa;
    double active_gbps;
    const char *chosen_pci; /* that of its partner, once it has one */
    int card_uses, uses;    /* how often its card, and it, were chosen */
};

struct places {
    struct place *items;
    size_t count;
};

static int count_shared_folders(const char *a, const char *b)
{
    int count = 0;

    for (; a && b && *a && *a == *b; a++, b++)
        count += *a == '/';
    return count;
}

static bool shares_numa(const struct place *a, const struct place *b)
{
    return a->numa != UNKNOWN && a->numa == b->numa;
}

/* Whether `a` suits `from` better than `b` does. The first difference decides. */
static bool suits_better(const struct place *from, const struct place *a, const struct place *b)
{
    const double leads[] = {
        count_shared_folders(from->path, a->path) - count_shared_folders(from->path, b->path),
        shares_numa(from, a) - shares_numa(from, b),
        pci_same_card(a->chosen_pci, from->pci) - pci_same_card(b->chosen_pci, from->pci),
        a->active_gbps - b->active_gbps,
        b->card_uses - a->card_uses,
        b->uses - a->uses,
    };

    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (leads[i] != 0)
            return leads[i] > 0;
    return strcmp(a->pci, b->pci) < 0;
}

static void choose_nearest(struct place *from, struct places *among)
{
    struct place *best = NULL;

    for (size_t i = 0; i < among->count; i++)
        if (!best || suits_better(from, &among->items[i], best))
            best = &among->items[i];
    if (!best)
        return;
    *from->nearest = xstrdup(best->name);
    from->chosen_pci = best->pci;
    best->uses++;
    for (size_t i = 0; i < among->count; i++)
        among->items[i].card_uses += pci_same_card(among->items[i].pci, best->pci);
}

static double sum_active_gbps(const struct hca_facts *hca)
{
    double gbps = 0;

    for (size_t i = 0; i < hca->port_count; i++)
        if (hca->ports[i].state == PORT_ACTIVE && isfinite(hca->ports[i].gbps))
            gbps += hca->ports[i].gbps;
    return gbps;
}

static bool is_front_end(const struct hca_facts *hca)
{
    for (size_t i = 0; i < hca->port_count; i++)
        if (!hca->ports[i].front_end)
            return false;
    return hca->port_count > 0;
}

static struct places list_hcas(const struct discovery *discovery, bool front_end)
{
    struct places places = {0};

    for (size_t i = 0; i < discovery->node->hca_count; i++) {
        struct hca_facts *hca = &discovery->node->hcas[i];

        if (!hca->pci || hca->management || is_front_end(hca) != front_end)
            continue;
        *APPEND(places.items, places.count) = (struct place){
            .name = hca->name,
            .nearest = &hca->gpu,
            .pci = hca->pci,
            .path = sysfs_resolve(discovery->sysfs, "class/infiniband/%s/device", hca->name),
            .numa = hca->numa,
            .active_gbps = sum_active_gbps(hca),
        };
    }
    return places;
}

static struct places list_gpus(const struct discovery *discovery)
{
    struct places places = {0};

    for (size_t i = 0; i < discovery->node->gpu_count; i++) {
        struct gpu_facts *gpu = &discovery->node->gpus[i];

        *APPEND(places.items, places.count) = (struct place){
            .name = gpu->pci,
            .nearest = &gpu->hca,
            .pci = gpu->pci,
            .path = sysfs_resolve(discovery->sysfs, "bus/pci/devices/%s", gpu->pci),
            .numa = gpu->numa,
        };
    }
    return places;
}

static void free_places(struct places *places)
{
    for (size_t i = 0; i < places->count; i++)
        free(places->items[i].path);
    free(places->items);
}

void affinity_assign(struct discovery *discovery)
{
    struct places gpus = list_gpus(discovery);
    struct places rails = list_hcas(discovery, false), front_ends = list_hcas(discovery, true);

    for (size_t i = 0; i < gpus.count; i++)
        choose_nearest(&gpus.items[i], rails.count ? &rails : &front_ends);
    for (size_t i = 0; i < rails.count; i++)
        choose_nearest(&rails.items[i], &gpus);
    for (size_t i = 0; i < front_ends.count; i++)
        choose_nearest(&front_ends.items[i], &gpus);
    free_places(&gpus);
    free_places(&rails);
    free_places(&front_ends);
}
