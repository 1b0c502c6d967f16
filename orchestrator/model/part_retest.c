#include "model/part_retest.h"

#include <math.h>

#include "model/record.h"
#include "model/terms.h"

static const struct field port_fields[] = {
    FIELD(struct seen_port, id),     FIELD(struct seen_port, label),
    FIELD(struct seen_port, guid),   FIELD(struct seen_port, pci),
    FIELD(struct seen_port, rail),   FIELD(struct seen_port, port),
    FIELD(struct seen_port, active), ENUM_FIELD(struct seen_port, status, hca_status_names),
};
const struct schema seen_port_schema = SCHEMA(struct seen_port, port_fields);

static const struct field figure_fields[] = {
    FIELD(struct seen_figure, attempt),    FIELD(struct seen_figure, hca),
    FIELD(struct seen_figure, address),    ENUM_FIELD(struct seen_figure, check, check_names),
    FIELD(struct seen_figure, test),       FIELD(struct seen_figure, sent),
    FIELD(struct seen_figure, partner),    FIELD(struct seen_figure, passed),
    FIELD(struct seen_figure, alone),      FIELD(struct seen_figure, congested),
    FIELD(struct seen_figure, latency_us), FIELD(struct seen_figure, gbps),
};
const struct schema seen_figure_schema = SCHEMA(struct seen_figure, figure_fields);

static const struct field node_fields[] = {
    FIELD(struct seen_node, id),
    FIELD(struct seen_node, name),
    ENUM_FIELD(struct seen_node, status, node_status_names),
    FIELD(struct seen_node, unreadable),
    FIELD(struct seen_node, reached),
    FIELD(struct seen_node, partner),
    FIELD(struct seen_node, spare),
    FIELD(struct seen_node, failed_tools),
    LIST_FIELD(struct seen_node, ports, port_count, seen_port_schema),
    LIST_FIELD(struct seen_node, figures, figure_count, seen_figure_schema),
};
const struct schema seen_node_schema = SCHEMA(struct seen_node, node_fields);

static bool stands_for(const struct open_part *part, const struct seen_port *port)
{
    switch (part->role) {
    case PART_CARD:
        return text_equal(port->guid, part->guid) && port->port == part->port;
    case PART_SLOT:
        return part->pci ? text_equal(port->pci, part->pci) && port->port == part->port
                         : text_equal(port->label, part->hca);
    default:
        return part->hca && label_is_of(port->rail ? port->rail : port->label, part->hca);
    }
}

const struct seen_port *open_part_find_port(const struct seen_node *node,
                                            const struct open_part *part)
{
    const struct seen_port *on_rail = NULL;

    for (const struct seen_port *p = node->ports; p < END_OF(node->ports, node->port_count); p++) {
        if (stands_for(part, p))
            return p;
        /* A rail's card may have been put into another slot of the node. */
        if (part->role == PART_SLOT && part->rail && text_equal(p->rail, part->rail) &&
            node->port_count >= (size_t)part->ports)
            on_rail = p;
    }
    return on_rail;
}

static void conclude(struct open_part *part, enum retest_result result, const char *why)
{
    part->result = result;
    part->why = why;
}

/* The campaign got as far as to judge the node's facts. */
static bool was_inspected(const struct seen_node *node)
{
    bool any = node->status != NODE_UNTESTED;

    for (size_t i = 0; i < node->port_count; i++)
        any |= node->ports[i].rail != NULL;
    return any;
}

static bool names_failed_tool(const struct part_retest *t)
{
    for (size_t i = 0; i < t->node->failed_tools.count; i++)
        if (strstr(t->finding->message, t->node->failed_tools.items[i]))
            return true;
    return false;
}

static int count_active(const struct seen_node *node)
{
    int count = 0;

    for (size_t i = 0; i < node->port_count; i++)
        count += node->ports[i].active;
    return count;
}

static bool shows_repair(const struct part_retest *t, const struct open_part *part,
                         const struct seen_port *port)
{
    switch (t->finding->kind) {
    case FINDING_PORT_DOWN:
    case FINDING_FABRIC:
        return port ? port->active : t->compared;
    case FINDING_MISSING: /* Another card may have taken the missing one's name. */
        return t->compared || (port && t->node->port_count > (size_t)part->ports);
    case FINDING_NOT_READY:
        return port ? port->status == HCA_GOOD : t->compared || t->node->status == NODE_GOOD;
    case FINDING_TOOL:
        return t->compared && !names_failed_tool(t);
    default:
        return t->compared && (!port || port->active || port->status == HCA_UNUSED);
    }
}

/* A node's own facts are judged anew whenever the same check looks at them. */
static void judge_facts(const struct part_retest *t, struct open_part *part,
                        const struct seen_port *port)
{
    if (t->node->spare || !was_inspected(t->node) || !terms_want(t->terms, t->finding->check))
        conclude(part, RETEST_LEFT_OUT, "the check that found it did not look at the node");
    else if (port && port->status == HCA_UNUSED && terms_value(t->terms, "hca") &&
             *terms_value(t->terms, "hca"))
        conclude(part, RETEST_LEFT_OUT, "--hca leaves it out");
    else if (t->finding->kind == FINDING_MISMATCH && t->node->unreadable)
        conclude(part, RETEST_IMPOSSIBLE, REASON_UNREADABLE);
    else if (count_active(t->node) < t->finding->load)
        conclude(part, RETEST_LEFT_OUT, "too few of its ports are active, and some were left out");
    else if (shows_repair(t, part, port))
        conclude(part, RETEST_MET, NULL);
    else
        conclude(part, RETEST_IMPOSSIBLE,
                 t->compared ? "nothing shows that it works"
                             : "too few other nodes were there to compare it with");
}

/* One port or network of the node, and the demand on it. */
struct link {
    const struct part_retest *retest;
    int64_t hca;         /* UNKNOWN off the rails */
    const char *address; /* NULL for any */
};

static bool is_on(const struct link *link, const struct seen_figure *figure)
{
    return figure->check == link->retest->finding->check && figure->hca == link->hca &&
           (!link->address || text_equal(figure->address, link->address));
}

static bool is_slot_of_finding(const struct part_retest *t, int64_t hca)
{
    for (const struct open_part *p = t->finding->parts;
         p < END_OF(t->finding->parts, t->finding->part_count); p++) {
        const struct seen_port *port = p->role == PART_SLOT && p->seen_node == t->node->id
                                           ? open_part_find_port(t->node, p)
                                           : NULL;

        if (port && port->id == hca)
            return true;
    }
    return false;
}

/* Rails that were slow together must be loaded together: those very ones, where they are known. */
static bool is_loaded(const struct part_retest *t, const struct seen_figure *figure)
{
    int load = t->finding->load, slots = 0, rails = 0, own_rails = 0;

    if (load <= 1 || figure->check != CHECK_RDMA || !(figure->gbps > 0))
        return true;
    for (size_t i = 0; i < t->node->port_count; i++)
        slots += is_slot_of_finding(t, t->node->ports[i].id);
    for (size_t i = 0; !figure->alone && i < t->node->figure_count; i++) {
        const struct seen_figure *other = &t->node->figures[i];

        if (other->attempt == figure->attempt && other->sent == figure->sent && other->gbps > 0 &&
            other->check == figure->check && text_equal(other->test, figure->test)) {
            rails++;
            own_rails += is_slot_of_finding(t, other->hca);
        }
    }
    return rails >= load && own_rails >= (slots < load ? slots : load);
}

static bool has_right_partner(const struct part_retest *t, const struct seen_figure *figure)
{
    for (size_t i = 0; t->finding->same_partner && i < t->finding->part_count; i++)
        if (t->finding->parts[i].seen_node == figure->partner)
            return true;
    return !t->finding->same_partner;
}

static bool reaches_gate(const struct open_finding *f, const struct seen_figure *figure)
{
    bool rated = !text_equal(figure->test, test_name(TEST_READ_COLD)) &&
                 !text_equal(figure->test, test_name(TEST_LATENCY));

    return !(rated && figure->gbps < f->gate_gbps) &&
           !(f->limit_us > 0 && figure->latency_us > f->limit_us);
}

/* One test in one direction. Its best figure counts, and under a soak its worst. */
static enum retest_result judge_direction(const struct link *link, const char *test, bool sent,
                                          double *gbps)
{
    const struct part_retest *t = link->retest;
    bool met = false, fell_short = false;
    int passes = 0;

    for (size_t i = 0; i < t->node->figure_count; i++) {
        const struct seen_figure *figure = &t->node->figures[i];

        if (!is_on(link, figure) || !figure->passed || figure->sent != sent ||
            !text_equal(figure->test, test) || !has_right_partner(t, figure))
            continue;
        if (reaches_gate(t->finding, figure)) {
            met |= is_loaded(t, figure);
            passes++;
        } else if (!figure->congested) {
            fell_short = true;
            *gbps = fmax(*gbps, figure->gbps);
        }
    }
    if (met && passes >= t->finding->connections && !(t->finding->soak && fell_short))
        return RETEST_MET;
    return fell_short ? RETEST_SHORT : RETEST_LEFT_OUT;
}

static bool was_run(const struct link *link, const char *test, bool sent)
{
    for (size_t i = 0; i < link->retest->node->figure_count; i++) {
        const struct seen_figure *figure = &link->retest->node->figures[i];

        if (is_on(link, figure) && figure->sent == sent && text_equal(figure->test, test))
            return true;
    }
    return false;
}

static enum retest_result combine(enum retest_result a, enum retest_result b)
{
    if (a == RETEST_SHORT || b == RETEST_SHORT)
        return RETEST_SHORT;
    return a == RETEST_MET ? b : a;
}

/* Transfers must pass both ways. The other tests count in each direction in which they are run. */
static enum retest_result judge_link(const struct link *link, double *gbps)
{
    const struct open_finding *f = link->retest->finding;
    enum retest_result all = RETEST_MET;
    bool any = false;

    for (enum test test = 0; test < TEST_COUNT; test++) {
        const char *name = test_name(test);
        bool demanded = f->tests >> test & 1, run[2];

        if (test_check(test) != f->check || (f->tests && !demanded))
            continue;
        run[0] = was_run(link, name, false);
        run[1] = was_run(link, name, true);
        if (demanded && !run[0] && !run[1])
            all = combine(all, RETEST_LEFT_OUT);
        for (int sent = 0; sent < 2 && (run[0] || run[1]); sent++) {
            double best = NAN;
            enum retest_result one = RETEST_MET;

            if (run[sent] || (test_figure(test) == FIGURE_BANDWIDTH &&
                              check_rows[f->check].traffic != TRAFFIC_RAIL_TOOL))
                one = judge_direction(link, name, sent, &best);
            *gbps = one == RETEST_SHORT ? fmin(*gbps, best) : *gbps;
            all = combine(all, one);
            any = true;
        }
    }
    return any ? all : RETEST_LEFT_OUT;
}

static bool was_measured(const struct link *link)
{
    for (size_t i = 0; i < link->retest->node->figure_count; i++)
        if (is_on(link, &link->retest->node->figures[i]))
            return true;
    return false;
}

/* A whole node answers with its network off the rails, or else with every rail that was measured.
 */
static enum retest_result judge_node(const struct part_retest *t, struct open_part *part)
{
    struct link link = {t, UNKNOWN, part->address};
    enum retest_result all = RETEST_MET;
    bool any = false;

    if (!was_measured(&link)) /* It may have got another address. */
        link.address = NULL;
    if (part->address || was_measured(&link))
        return judge_link(&link, &part->gbps);
    for (size_t i = 0; i < t->node->port_count; i++) {
        link.hca = t->node->ports[i].id;
        if (was_measured(&link)) {
            all = combine(all, judge_link(&link, &part->gbps));
            any = true;
        }
    }
    return any ? all : RETEST_LEFT_OUT;
}

static void judge_traffic(const struct part_retest *t, struct open_part *part,
                          const struct seen_port *port)
{
    enum retest_result result =
        port ? judge_link(&(struct link){t, port->id}, &part->gbps) : judge_node(t, part);
    bool soaked =
        !t->node->spare && (port ? hca_was_judged(port->status) : t->node->status == NODE_GOOD);

    if (result == RETEST_MET && t->finding->soak && !soaked)
        conclude(part, RETEST_LEFT_OUT, "it did not get through a soak");
    else if (result != RETEST_LEFT_OUT)
        conclude(part, result, NULL);
    else if (port && !port->active)
        conclude(part, RETEST_IMPOSSIBLE, "its port is not active");
    else if (t->finding->connections)
        conclude(part, result,
                 "it had failed only now and then, and has not yet passed often enough");
    else if (t->finding->same_partner)
        conclude(part, result, "it did not pass the same tests with the same partner");
    else
        conclude(part, result, "it did not pass the same tests under the same load");
}

static void judge_absent(const struct part_retest *t, struct open_part *part)
{
    bool is_remark =
        t->finding->severity == SEVERITY_WARNING && t->finding->kind == FINDING_MISMATCH;

    if (part->role == PART_CARD || is_remark)
        conclude(part, RETEST_GONE, NULL);
    else
        conclude(part, RETEST_IMPOSSIBLE, "no card is in its place");
}

void open_part_judge(const struct part_retest *t, struct open_part *part)
{
    const struct seen_port *port = open_part_find_port(t->node, part);
    const char *lowered = terms_lowered(t->finding, t->terms);

    part->gbps = NAN;
    part->seen_hca = port ? port->id : UNKNOWN;
    if (!t->node->reached || t->node->partner)
        conclude(part, RETEST_LEFT_OUT, "its node was not tested");
    else if (!port && part->hca)
        judge_absent(t, part);
    else if (t->finding->kind == FINDING_BUSY && !t->node->figure_count &&
             t->node->status != NODE_GOOD)
        conclude(part, RETEST_LEFT_OUT, "it carried no traffic");
    else if (open_finding_is_absence(t->finding))
        conclude(part, RETEST_MET, NULL);
    else if (port && port->status == HCA_EXCLUDED)
        conclude(part, RETEST_LEFT_OUT, "it was excluded");
    else if (open_finding_is_of_facts(t->finding))
        judge_facts(t, part, port);
    else
        judge_traffic(t, part, port);
    /* To fall short even of a lighter demand still counts. */
    if (lowered && part->result == RETEST_MET)
        conclude(part, RETEST_LEFT_OUT, lowered);
}
