#include "db/retest.h"

#include <stdlib.h>

#include "common/string_map.h"
#include "db/sql.h"
#include "model/record.h"
#include "model/terms.h"

/* A part with its finding. Parts are taken node by node, so that each node is read once. */
struct entry {
    struct open_finding *finding;
    struct open_part *part;
    bool compared;
};

struct entries {
    struct entry *items;
    size_t count;
};

struct judging {
    struct db *db;
    struct retest *retest;
    struct strings terms;
    int64_t reached;
    struct entries earlier;
    struct entries later;
};

static int compare_entries(const void *x, const void *y)
{
    const struct open_part *a = ((const struct entry *)x)->part,
                           *b = ((const struct entry *)y)->part;

    if (a->seen_node != b->seen_node)
        return a->seen_node < b->seen_node ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void list_entries(struct open_findings *findings, bool only_open, struct entries *out)
{
    for (struct open_finding *f = findings->items; f < END_OF(findings->items, findings->count);
         f++) {
        for (struct open_part *part = f->parts; part < END_OF(f->parts, f->part_count); part++) {
            part->result = RETEST_LEFT_OUT;
            part->why = "its node was not tested";
            if (part->seen_node != UNKNOWN && (!only_open || part->state == PART_OPEN))
                *APPEND(out->items, out->count) = (struct entry){f, part};
        }
    }
    array_sort(out->items, out->count, sizeof *out->items, compare_entries);
}

/* Counts the nodes that have the finding's deviation, each once. `node` is NULL to only ask. */
static size_t count_node(struct string_map *counts, const struct open_finding *f, const char *node)
{
    char *all = xasprintf("%d %s", f->kind, f->message);
    char *one = xasprintf("%s\n%s", all, node ? node : "");
    size_t count = string_map_get(counts, all, 0);

    if (node && !string_map_get(counts, one, 0)) {
        string_map_set(counts, one, 1);
        string_map_set(counts, all, ++count);
    }
    free(all);
    free(one);
    return count;
}

/*
 * Nodes that deviate in the same way look normal among themselves. The others must outnumber them,
 * or be as many as when the deviation was found.
 */
static void mark_compared(struct judging *j)
{
    struct string_map counts = {0};
    struct entry *end = END_OF(j->earlier.items, j->earlier.count);

    for (const struct entry *e = j->earlier.items; e < end; e++)
        if (open_finding_is_of_facts(e->finding))
            count_node(&counts, e->finding, e->part->node);
    for (struct entry *e = j->earlier.items; e < end; e++) {
        int64_t alike = (int64_t)count_node(&counts, e->finding, NULL);
        int64_t others = j->reached > alike ? j->reached - alike : 0;

        e->compared = e->part->role == PART_IN_FLEET || others > alike ||
                      others >= e->finding->compared - alike;
    }
    string_map_free(&counts);
}

static bool is_of_transfers(enum finding_kind kind)
{
    return finding_kind_rows[kind].topic == TOPIC_TRANSFERS;
}

static bool is_same_but_for_numbers(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "0123456789.");
        b += strspn(b, "0123456789.");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* One port can deviate from its peers in many ways at once, which only the words tell apart. */
static bool is_same_trouble(const struct open_finding *a, const struct open_finding *b)
{
    if (a->kind != b->kind || open_finding_is_absence(a))
        return a->kind == b->kind;
    return a->check == b->check &&
           ((!open_finding_is_of_facts(a) && !open_finding_is_of_fleet(a)) ||
            is_same_but_for_numbers(a->message, b->message));
}

/* Whether two parts are the same thing on the node. A whole node overlaps each of its ports. */
static bool is_same_part(const struct seen_node *node, const struct open_part *a,
                         const struct open_part *b, bool overlap)
{
    const struct seen_port *x = open_part_find_port(node, a), *y = open_part_find_port(node, b);

    if (!a->hca || !b->hca)
        return overlap || (!a->hca && !b->hca);
    return x || y ? x == y : a->role != PART_CARD && text_equal(a->rail ? a->rail : a->hca, b->hca);
}

/* A dead card that is now slow, or whose port is now down, has not been repaired. */
static bool is_variant(const struct seen_node *node, const struct entry *was,
                       const struct entry *is)
{
    const struct open_finding *a = was->finding, *b = is->finding;
    const struct seen_port *port = open_part_find_port(node, is->part);
    bool passed = b->severity == SEVERITY_WARNING && (!port || port->status != HCA_BAD) &&
                  (b->kind == FINDING_SLOW || b->kind == FINDING_DRIFT);

    if (b->kind == FINDING_PORT_DOWN || b->kind == FINDING_MISSING)
        return was->part->hca && is_same_part(node, was->part, is->part, false);
    /* A figure that passed is held against the earlier finding's own gate. */
    return (is_of_transfers(a->kind) || a->kind == FINDING_FABRIC) && is_of_transfers(b->kind) &&
           a->check == b->check && !passed && is_same_part(node, was->part, is->part, true);
}

static bool is_repeat(const struct seen_node *node, const struct entry *was, const struct entry *is)
{
    return is_same_trouble(was->finding, is->finding) &&
           open_finding_is_of_fleet(was->finding) == open_finding_is_of_fleet(is->finding) &&
           is_same_part(node, was->part, is->part, false);
}

static void mark_found_again(struct retest *r, const struct entry *was, const struct entry *is)
{
    enum severity *worst_later = &r->worst_later[was->finding - r->earlier.items];

    was->part->result = RETEST_FOUND_AGAIN;
    *worst_later = is->finding->severity > *worst_later ? is->finding->severity : *worst_later;
}

/* Holds one of the campaign's own findings against the earlier ones on the same node. */
static void compare_with_earlier(struct retest *r, const struct seen_node *node,
                                 const struct entries *earlier, const struct entry *is)
{
    const struct entry *end = END_OF(earlier->items, earlier->count);
    bool repeats = false;

    for (const struct entry *was = earlier->items; was < end; was++) {
        bool milder = is->finding->kind == FINDING_SLOW && was->part->result == RETEST_MET &&
                      is->finding->severity < was->finding->severity;

        if (milder || !is_repeat(node, was, is))
            continue;
        repeats = r->known[is->finding - r->later.items] = true;
        mark_found_again(r, was, is);
        if (was->part->role == is->part->role)
            *APPEND(r->repeats, r->repeat_count) =
                (struct repeat){was->finding, was->part, is->finding};
    }
    for (const struct entry *was = earlier->items; was < end; was++) {
        bool reworded = !repeats && was->finding->kind == is->finding->kind &&
                        open_finding_is_of_facts(was->finding) &&
                        is_same_part(node, was->part, is->part, false);

        if (was->part->role != PART_IN_FLEET && is->part->role != PART_IN_FLEET &&
            was->part->result != RETEST_GONE && (reworded || is_variant(node, was, is)))
            mark_found_again(r, was, is);
    }
}

// clang-format off
#define SUCCESSORS_LAST_PLACE \
    " FROM cards old WHERE old.guid = (SELECT known_guid FROM cards WHERE node = ?1 AND pci = ?2)" \
    " AND old.node_name != (SELECT name FROM nodes WHERE id = ?1) ORDER BY old.id DESC LIMIT 1"
// clang-format on

/* A card that was swapped for another node's is not gone until that node has been looked at. */
static int check_for_swap(struct judging *j, struct open_part *part, struct error *err)
{
    int64_t elsewhere;

    if (sql_integer(
            j->db,
            "SELECT CASE WHEN NOT EXISTS (SELECT 1 FROM nodes WHERE name = old.node_name AND"
            " campaign = ?3 AND facts IS NOT NULL) THEN old.id END" SUCCESSORS_LAST_PLACE,
            VALUES(INTEGER(part->seen_node), TEXT(part->pci), INTEGER(j->retest->campaign)),
            &elsewhere, err) < 0)
        return -1;
    if (elsewhere == UNKNOWN)
        return 0;
    part->result = RETEST_IMPOSSIBLE;
    part->why = "it was swapped for a card of a node that was not reached";
    part->seen_hca = elsewhere;
    return sql_integer(j->db,
                       "SELECT id FROM nodes WHERE campaign = ?"
                       " AND name = (SELECT node_name FROM cards WHERE id = ?)",
                       VALUES(INTEGER(j->retest->campaign), INTEGER(elsewhere)), &part->seen_node,
                       err);
}

static int judge_node(struct judging *j, const struct entries *earlier, const struct entries *later,
                      struct error *err)
{
    const struct roster *roster = j->retest->roster;
    int64_t id = earlier->items->part->seen_node;
    size_t place = (size_t)(id - j->retest->first_node);
    struct seen_node node;
    int status = open_findings_see_node(j->db, id, &node, err);
    bool owed = false;

    /* A spare that has a card with an open finding is judged like any other node. */
    for (size_t i = 0; i < earlier->count; i++)
        owed |= !earlier->items[i].part->excluded && earlier->items[i].part->role == PART_CARD &&
                open_part_find_port(&node, earlier->items[i].part);
    if (roster && place < roster->node_count && roster->nodes[place].spare)
        node.spare = !owed;
    for (size_t i = 0; status == 0 && i < earlier->count; i++) {
        const struct entry *e = &earlier->items[i];

        open_part_judge(&(struct part_retest){e->finding, &node, &j->terms, e->compared}, e->part);
        if (e->part->result == RETEST_GONE && e->part->role == PART_CARD)
            status = check_for_swap(j, e->part, err);
    }
    for (size_t i = 0; status == 0 && i < later->count; i++)
        compare_with_earlier(j->retest, &node, earlier, &later->items[i]);
    schema_free(&seen_node_schema, &node);
    return status;
}

/* Takes from the front of `rest` all up to the node, and returns those of the node itself. */
static struct entries take_node(struct entries *rest, int64_t node)
{
    struct entries taken;

    for (; rest->count && rest->items->part->seen_node < node; rest->count--)
        rest->items++;
    taken = (struct entries){rest->items};
    for (; rest->count && rest->items->part->seen_node == node; rest->count--, taken.count++)
        rest->items++;
    return taken;
}

/* A finding on the fleet stands or falls as a whole: by most of its nodes, so that none can hold
 * it. */
static void judge_by_majority(struct open_finding *f)
{
    size_t open = 0, met = 0, accused = 0, fell_short = 0;

    for (const struct open_part *p = f->parts; p < END_OF(f->parts, f->part_count); p++) {
        open += p->state == PART_OPEN;
        met += p->state == PART_OPEN && p->result == RETEST_MET;
        accused += p->result == RETEST_FOUND_AGAIN;
        fell_short += p->result == RETEST_SHORT;
    }
    for (struct open_part *p = f->parts; p < END_OF(f->parts, f->part_count); p++) {
        if (accused || met * 2 > open) {
            p->result = accused ? RETEST_FOUND_AGAIN : RETEST_MET;
        } else if (p->result != RETEST_SHORT || fell_short * 2 <= open) {
            p->result = RETEST_LEFT_OUT;
            p->why = "too few of its nodes met its demand";
        }
    }
}

static int judge_all(struct judging *j, struct error *err)
{
    struct retest *r = j->retest;
    struct entries earlier = j->earlier, later = j->later;

    mark_compared(j);
    while (earlier.count) {
        int64_t node = earlier.items->part->seen_node;
        struct entries was = take_node(&earlier, node), is = take_node(&later, node);

        if (judge_node(j, &was, &is, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < r->earlier.count; i++)
        if (open_finding_is_of_fleet(&r->earlier.items[i]))
            judge_by_majority(&r->earlier.items[i]);
    return 0;
}

static int read_campaign(struct judging *j, int64_t *finished, struct error *err)
{
    const struct value *key = VALUES(INTEGER(j->retest->campaign));
    struct retest *r = j->retest;

    if (sql_integer(j->db, "SELECT finished FROM campaigns WHERE id = ?", key, finished, err) < 0 ||
        sql_integer(j->db, "SELECT min(id) FROM nodes WHERE campaign = ?", key, &r->first_node,
                    err) < 0 ||
        sql_integer(j->db, "SELECT count(facts) FROM nodes WHERE campaign = ?", key, &j->reached,
                    err) < 0 ||
        sql_strings(j->db,
                    "SELECT name || '=' || value FROM options WHERE campaign = ? AND is_term(name)",
                    key, &j->terms, err) < 0)
        return -1;
    return open_findings_add_made_by(j->db, r->campaign, r->campaign, &r->later, err);
}

int retest_judge(struct db *db, struct retest *r, struct error *err)
{
    struct judging j = {db, r};
    int64_t finished;
    int status = read_campaign(&j, &finished, err);

    r->known = xcalloc(r->later.count, sizeof *r->known);
    r->worst_later = xcalloc(r->earlier.count, sizeof *r->worst_later);
    list_entries(&r->earlier, true, &j.earlier);
    list_entries(&r->later, false, &j.later);
    if (status == 0)
        status = judge_all(&j, err);
    for (size_t i = 0; status == 0 && finished == UNKNOWN && !r->concluding && i < j.earlier.count;
         i++)
        if (j.earlier.items[i].part->result != RETEST_FOUND_AGAIN)
            j.earlier.items[i].part->result = RETEST_LEFT_OUT;
    free(j.earlier.items);
    free(j.later.items);
    strings_free(&j.terms);
    return status;
}

enum followup_outcome retest_outcome(const struct open_finding *f)
{
    enum followup_outcome outcome = FOLLOWUP_FIXED;

    for (const struct open_part *p = f->parts; p < END_OF(f->parts, f->part_count); p++) {
        if (p->state != PART_OPEN)
            continue;
        if (p->result == RETEST_FOUND_AGAIN || p->result == RETEST_SHORT)
            return FOLLOWUP_STILL_BAD;
        if (p->result != RETEST_MET && p->result != RETEST_GONE)
            outcome = FOLLOWUP_NOT_RETESTED;
    }
    return outcome;
}

static int set_state(struct db *db, const struct open_part *part, enum part_state state,
                     struct error *err)
{
    return sql_run(db, "UPDATE parts SET state = ? WHERE id = ? AND state = 'open'",
                   VALUES(TEXT(part_state_names[state]), INTEGER(part->id)), err);
}

static int store_part(struct db *db, const struct open_part *part, struct error *err)
{
    const struct value *key =
        VALUES(INTEGER(part->id), INTEGER(part->seen_node), INTEGER(part->seen_hca));

    if (part->result == RETEST_MET || part->result == RETEST_GONE)
        return set_state(
            db, part, part->result == RETEST_GONE && part->role == PART_CARD ? PART_GONE : PART_MET,
            err);
    if (part->seen_node == UNKNOWN && part->seen_hca == UNKNOWN)
        return 0;
    if (part->seen_hca == UNKNOWN || part->role == PART_NODE || part->role == PART_IN_FLEET)
        return sql_run(db,
                       "UPDATE parts SET (node, machine) = (SELECT name, machine FROM nodes"
                       " WHERE id = ?2) WHERE id = ?1 AND state = 'open'",
                       VALUES(INTEGER(part->id), INTEGER(part->seen_node)), err);
    return sql_run(db,
                   "UPDATE parts SET (node, machine, hca, rail, pci, guid) = (SELECT node_name,"
                   " machine, label, coalesce(rail, parts.rail), pci,"
                   " CASE parts.role WHEN 'card' THEN parts.guid ELSE known_guid END"
                   " FROM cards WHERE id = ?3) WHERE id = ?1 AND state = 'open'",
                   key, err);
}

/* The later finding takes the earlier one's place if it can carry the whole of its demand. */
static int store_repeat(struct db *db, const struct repeat *repeat, struct error *err)
{
    const struct open_finding *was = repeat->earlier, *is = repeat->later;

    if (was->severity > is->severity || terms_lowered(was, &is->terms) ||
        was->same_partner != is->same_partner ||
        (was->same_partner &&
         !(text_equal(was->node, is->node) && text_equal(was->peer, is->peer))))
        return 0;
    if (sql_run(
            db,
            "UPDATE tracked_findings AS later SET (origin, since, tests, gate_gbps, limit_us, load,"
            " soak, connections) = (SELECT min(origin, later.origin), min(since, later.since),"
            " tests | later.tests, max(gate_gbps, later.gate_gbps),"
            " coalesce(min(nullif(limit_us, 0), nullif(later.limit_us, 0)),"
            " max(limit_us, later.limit_us)), max(load, later.load), soak OR later.soak,"
            " max(connections, later.connections)"
            " FROM tracked_findings WHERE id = ?1)"
            " WHERE id = ?2 AND EXISTS (SELECT 1 FROM parts WHERE id = ?3 AND state = 'open')",
            VALUES(INTEGER(was->id), INTEGER(is->id), INTEGER(repeat->part->id)), err) < 0)
        return -1;
    return set_state(db, repeat->part, PART_REPEATED, err);
}

/* Once most of a fleet has its finding again, the nodes that were away keep no copy open. */
static int store_fleet_repeat(struct db *db, const struct open_finding *f, struct error *err)
{
    return sql_run(db,
                   "UPDATE parts SET state = 'repeated' WHERE finding = ?1 AND state = 'open' AND"
                   " (SELECT sum(state = 'repeated') > sum(state = 'open') FROM parts"
                   "  WHERE finding = ?1)",
                   VALUES(INTEGER(f->id)), err);
}

static int store_verdicts(struct db *db, int campaign, struct error *err)
{
    static const char *const steps[] = {
        /* A machine that has a new ID is no longer known by the old one. */
        "DELETE FROM latest_verdicts WHERE campaign < ?1 AND machine IN"
        " (SELECT machine FROM nodes WHERE campaign = ?1 AND facts IS NOT NULL AND NOT partner)"
        " AND node NOT IN (SELECT name FROM nodes WHERE campaign = ?1)",
        "INSERT INTO latest_verdicts SELECT name, machine, display_name, n.status, ?1, c.finished"
        " FROM nodes n JOIN campaigns c ON c.id = ?1"
        " WHERE campaign = ?1 AND NOT spare AND NOT partner AND c.finished IS NOT NULL"
        " ON CONFLICT (node) DO UPDATE SET (machine, display_name, status, campaign, time) ="
        " (excluded.machine, excluded.display_name, excluded.status, ?1, excluded.time)"
        " WHERE campaign <= ?1 AND (excluded.status != 'untested' OR status = 'untested')",
        /* A fault on a partner or a spare is no finding, but the node is no longer known as good.
         */
        "UPDATE latest_verdicts SET status = 'untested' WHERE status = 'good' AND campaign < ?1"
        " AND node IN (SELECT name FROM nodes WHERE campaign = ?1"
        " AND unjudged_fault)",
        "UPDATE tracked_findings AS f SET stops_port = 1 WHERE campaign = ?1 AND kind = 'slow'"
        " AND EXISTS (SELECT 1 FROM nodes n JOIN hcas h ON h.node = n.id"
        " WHERE n.name = f.node AND n.campaign = ?1 AND h.label = f.hca AND h.status = 'bad')",
        /* Findings on a node's facts are stored before its ports have their rails. */
        "UPDATE parts SET rail = (SELECT h.rail FROM nodes n JOIN hcas h ON h.node = n.id"
        " WHERE n.name = parts.node AND n.campaign = ?1 AND h.label = parts.hca)"
        " WHERE rail IS NULL AND role IN ('slot', 'card')"
        " AND finding IN (SELECT id FROM tracked_findings WHERE campaign = ?1)",
    };

    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (sql_run(db, steps[i], VALUES(INTEGER(campaign)), err) < 0)
            return -1;
    return 0;
}

int retest_store(struct db *db, const struct retest *r, struct error *err)
{
    for (size_t i = 0; i < r->earlier.count; i++) {
        const struct open_finding *f = &r->earlier.items[i];

        for (const struct open_part *part = f->parts; part < END_OF(f->parts, f->part_count);
             part++)
            if (part->state == PART_OPEN && store_part(db, part, err) < 0)
                return -1;
    }
    for (size_t i = 0; i < r->repeat_count; i++)
        if (store_repeat(db, &r->repeats[i], err) < 0)
            return -1;
    for (size_t i = 0; i < r->earlier.count; i++)
        if (open_finding_is_of_fleet(&r->earlier.items[i]) &&
            store_fleet_repeat(db, &r->earlier.items[i], err) < 0)
            return -1;
    return store_verdicts(db, r->campaign, err);
}

void retest_free(struct retest *r)
{
    schema_free(&open_findings_schema, &r->earlier);
    schema_free(&open_findings_schema, &r->later);
    free(r->known);
    free(r->worst_later);
    free(r->repeats);
}
