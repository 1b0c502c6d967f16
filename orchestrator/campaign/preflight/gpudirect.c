#include "campaign/preflight/gpudirect.h"

enum {
    STATES = 5, /* the first of each aspect stands for unknown */
};

enum way {
    WAY_UNKNOWN,
    WAY_BOTH,
    WAY_PEERMEM,
    WAY_DMA_BUF,
    WAY_NEITHER
};

static int read_acs(const struct node_facts *facts)
{
    enum acs worst = ACS_UNKNOWN;
    bool unread = false;

    for (size_t i = 0; i < facts->gpu_count; i++) {
        worst = facts->gpus[i].acs > worst ? facts->gpus[i].acs : worst;
        unread |= facts->gpus[i].acs == ACS_UNKNOWN;
    }
    return (int)(unread && worst != ACS_REDIRECTING ? ACS_UNKNOWN : worst);
}

static int read_iommu(const struct node_facts *facts)
{
    return (int)facts->gpudirect.iommu;
}

static int read_way(const struct node_facts *facts)
{
    const struct gpudirect_facts *state = &facts->gpudirect;

    if (state->peermem == SUPPORT_PRESENT)
        return state->dma_buf == SUPPORT_PRESENT ? WAY_BOTH : WAY_PEERMEM;
    if (state->peermem == SUPPORT_UNKNOWN || state->dma_buf == SUPPORT_UNKNOWN)
        return WAY_UNKNOWN;
    return state->dma_buf == SUPPORT_PRESENT ? WAY_DMA_BUF : WAY_NEITHER;
}

static const struct aspect {
    int (*read)(const struct node_facts *facts);
    const char *states[STATES];
    int harmful;
    bool on_bare_x86; /* guests and Grace machines need what harms the others */
    const char *harm, *cure;
} aspects[] = {
    {read_acs,
     {"ACS not known", "no PCIe switch between GPUs and HCAs", "ACS off", "ACS redirecting"},
     ACS_REDIRECTING,
     true,
     "traffic between a GPU and its HCA is sent through the root complex, which slows or stops it",
     "turn ACS off in the BIOS, or with setpci on the PCIe switches"},
    {read_iommu,
     {"IOMMU not known", "IOMMU off", "IOMMU in passthrough", "IOMMU translating"},
     IOMMU_TRANSLATING,
     true,
     "GPUDirect RDMA needs the cards to see the same addresses",
     "boot with iommu=pt"},
    {read_way,
     {"peermem and dma-buf not known", "nvidia-peermem and dma-buf", "nvidia-peermem",
      "dma-buf without nvidia-peermem", "neither nvidia-peermem nor dma-buf"},
     WAY_NEITHER,
     false,
     "no HCA can register GPU memory",
     "modprobe nvidia-peermem, or install NVIDIA's open kernel modules"},
};

/* NULL for a node that has no GPU. */
static const struct node_facts *gpu_facts_of(const struct fleet_node *node)
{
    return node->present && node->report->facts.gpu_count ? &node->report->facts : NULL;
}

static bool is_harmed(const struct aspect *aspect, const struct node_facts *facts)
{
    return aspect->read(facts) == aspect->harmful &&
           (!aspect->on_bare_x86 || (!facts->guest && text_equal(facts->machine, "x86_64")));
}

static void add_bridge(const struct node_facts *facts, struct finding *finding)
{
    for (size_t i = 0; i < facts->gpu_count; i++) {
        if (facts->gpus[i].acs_bridge) {
            strings_addf(&finding->evidence, "one such bridge is %s, on the path of GPU %s",
                         facts->gpus[i].acs_bridge, facts->gpus[i].pci);
            return;
        }
    }
}

static void report(struct preflight *p, const struct aspect *aspect, size_t node, int usual)
{
    const struct node_facts *facts = &p->fleet->nodes[node].report->facts;
    bool harmed = is_harmed(aspect, facts);
    int state = aspect->read(facts);
    struct finding *finding =
        finding_make(p->arena, FINDING_MISMATCH, SEVERITY_WARNING, node, NULL, "has %s, %s",
                     aspect->states[state], harmed ? "which hurts GPUDirect" : "unlike its peers");

    finding->cause = CAUSE_GPUDIRECT;
    if (harmed)
        strings_add(&finding->evidence, aspect->harm);
    if (state != usual)
        strings_addf(&finding->evidence, "similar nodes mostly have %s", aspect->states[usual]);
    if (aspect->read == read_acs)
        add_bridge(facts, finding);
    finding_advise(finding, "%s", harmed ? aspect->cure : "set it up like its peers");
    preflight_file(p, finding);
}

static void judge_kind(struct preflight *p, const struct aspect *aspect, size_t kind)
{
    size_t counts[STATES] = {0};
    int usual = 1;

    for (size_t i = 0; i < p->fleet->node_count; i++)
        if (p->fleet->nodes[i].kind == kind && gpu_facts_of(&p->fleet->nodes[i]))
            counts[aspect->read(gpu_facts_of(&p->fleet->nodes[i]))]++;
    for (int state = 1; state < STATES; state++)
        usual = counts[state] > counts[usual] ? state : usual;
    for (size_t i = 0; i < p->fleet->node_count; i++) {
        const struct node_facts *facts =
            p->fleet->nodes[i].kind == kind ? gpu_facts_of(&p->fleet->nodes[i]) : NULL;
        int state = facts ? aspect->read(facts) : 0;

        /* The few that have been mended are not to be made like the rest. */
        if (state && (is_harmed(aspect, facts) || (state != usual && usual != aspect->harmful)))
            report(p, aspect, i, usual);
    }
}

/* One note for each mix of states, with the nodes that have it. */
static void note_states(struct preflight *p)
{
    struct strings nodes[STATES * STATES * STATES] = {0};

    for (size_t i = 0; i < p->fleet->node_count; i++) {
        const struct node_facts *facts = gpu_facts_of(&p->fleet->nodes[i]);

        if (facts)
            strings_add(
                &nodes[(read_acs(facts) * STATES + read_iommu(facts)) * STATES + read_way(facts)],
                fleet_node_id(p->fleet, i));
    }
    for (size_t mix = 0; mix < COUNT_OF(nodes); mix++) {
        if (nodes[mix].count)
            strings_addf(&p->notes, "GPUDirect on %s: %s; %s; %s",
                         arena_fold(p->arena, &nodes[mix]),
                         aspects[0].states[mix / STATES / STATES],
                         aspects[1].states[mix / STATES % STATES], aspects[2].states[mix % STATES]);
        strings_free(&nodes[mix]);
    }
}

void gpudirect_judge(struct preflight *p)
{
    note_states(p);
    for (size_t kind = 0; kind < p->fleet->kind_count && settings_want(p->settings, CHECK_LINKS);
         kind++)
        for (size_t i = 0; i < COUNT_OF(aspects); i++)
            judge_kind(p, &aspects[i], kind);
}
