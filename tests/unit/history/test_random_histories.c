/*
 * Random histories of a small fleet, held against what is true of it. A failure prints its seed and
 * its steps. FIRST_SEED and HISTORIES in the environment choose other seeds.
 */
#include <sqlite3.h>

#include "common/hostlist.h"
#include "common/random.h"
#include "tests/unit/history/nights.h"

enum {
    NODES = 7,
    RAILS = 3,
    OFF = RAILS, /* the place of a node's network off the rails */
    PLACES = NODES * (RAILS + 1),
    STEPS = 24,
    HISTORIES = 40,
    DEFECTS_MAX = 3, /* so that most nodes are sound */
};

struct defect {
    enum fault fault;
    int found_by; /* the latest campaign that named it, or 0 */
    char *found_as;
    bool is_fault;
};

struct card {
    size_t number;
    struct defect defect;
    bool seen; /* by a campaign, where it is now */
};

static struct world {
    uint64_t seed;
    uint64_t dice;
    struct card cards[NODES][RAILS];
    struct defect slots[NODES][RAILS + 1]; /* a cable, a slot that hides its card, or slow TCP */
    bool lost[NODES];
    size_t cards_made;
    int campaigns;
    struct buffer steps;
    sqlite3 *reader;
} world;

static size_t roll(size_t sides)
{
    return random_below(&world.dice, sides);
}

static void require(bool holds, const char *claim, size_t node, size_t rail)
{
    if (holds)
        return;
    fprintf(stderr, "%s\nopen: %s\n", buffer_text(&world.steps),
            sample_sql("r.db", "SELECT campaign, kind, node, hca, peer FROM v_open_findings"));
    fail_msg("with seed %llu, n%zu on rail %zu: %s", (unsigned long long)world.seed, node, rail,
             claim);
}

static int count_row(void *count, int columns, char **values, char **names)
{
    (void)columns, (void)values, (void)names;
    ++*(size_t *)count;
    return 0;
}

/* Takes over `sql`. */
static bool exists(char *sql)
{
    size_t rows = 0;

    if (sqlite3_exec(world.reader, sql, count_row, &rows, NULL) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(world.reader));
    free(sql);
    return rows;
}

static void mend(struct defect *defect)
{
    free(defect->found_as);
    *defect = (struct defect){0};
}

/* What a measurement there shows: a bad slot hides what its card is like. */
static struct defect *defect_at(size_t node, size_t rail)
{
    return rail == OFF || world.slots[node][rail].fault ? &world.slots[node][rail]
                                                        : &world.cards[node][rail].defect;
}

static bool lacks_a_card(size_t node)
{
    bool any = false;

    for (size_t rail = 0; rail < RAILS; rail++)
        any |= world.slots[node][rail].fault == FAULT_ABSENT;
    return any;
}

static void plant(size_t node, size_t rail)
{
    static const enum fault of_cards[] = {FAULT_DEAD,        FAULT_SLOW,
                                          FAULT_CORRUPT,     FAULT_SOMEWHAT_SLOW,
                                          FAULT_CANNOT_SEND, FAULT_RECEIVES_SLOWLY};
    size_t count = 0, kind = roll(COUNT_OF(of_cards) + 3);

    for (size_t n = 0; n < NODES; n++)
        for (size_t r = 0; r <= RAILS; r++)
            count +=
                (size_t) !!world.slots[n][r].fault + (r < RAILS && world.cards[n][r].defect.fault);
    if (count >= DEFECTS_MAX || defect_at(node, rail)->fault)
        return;
    if (kind < COUNT_OF(of_cards))
        world.cards[node][rail].defect.fault = of_cards[kind];
    else if (kind == COUNT_OF(of_cards))
        world.slots[node][OFF].fault = FAULT_SLOW;
    else
        world.slots[node][rail].fault = kind % 2 && !lacks_a_card(node) ? FAULT_ABSENT : FAULT_DEAD;
    buffer_printf(&world.steps, "plant %zu on n%zu rail %zu\n", kind, node, rail);
}

/* The first defect from a place on: it is mended, or its card is replaced or swapped. */
static void repair(size_t from)
{
    for (size_t i = 0; i < PLACES; i++) {
        size_t node = (from + i) / (RAILS + 1) % NODES, rail = (from + i) % (RAILS + 1);
        size_t way = rail == OFF ? 0 : roll(4), other = (node + 1 + roll(NODES - 1)) % NODES;

        if (!defect_at(node, rail)->fault)
            continue;
        if (way == 0) {
            mend(defect_at(node, rail));
        } else if (way == 1) {
            mend(&world.cards[node][rail].defect);
            world.cards[node][rail] = (struct card){world.cards_made++};
        } else {
            struct card taken = world.cards[node][rail];

            world.cards[node][rail] = world.cards[other][rail];
            world.cards[other][rail] = taken;
            world.cards[node][rail].seen = world.cards[other][rail].seen = false;
        }
        buffer_printf(&world.steps, "%s n%zu rail %zu (n%zu)\n",
                      way == 0   ? "mend"
                      : way == 1 ? "replace"
                                 : "swap",
                      node, rail, other);
        return;
    }
}

static void build_fleet(void)
{
    night.sim->random = random_next(&world.dice);
    for (size_t n = 0; n < NODES; n++) {
        night.sim->nodes[n].unreachable = world.lost[n];
        night.sim->nodes[n].tcp_slow = world.slots[n][OFF].fault;
        for (size_t rail = 0; rail < RAILS; rail++) {
            free(card(night.sim, n, rail)->node_guid);
            card(night.sim, n, rail)->node_guid =
                xasprintf("b83f:0000:0001:%04zx", world.cards[n][rail].number);
        }
        for (size_t rail = 0; rail < RAILS; rail++)
            sim_break(night.sim, n, rail, defect_at(n, rail)->fault);
    }
}

/* SQL for the name that the place goes by tonight. Cards after a missing one are renumbered. */
static char *name_of(size_t node, size_t rail)
{
    size_t place = rail;

    if (rail == OFF)
        return xstrdup("hca IS NULL");
    for (size_t earlier = 0; earlier < rail; earlier++)
        place -= world.slots[node][earlier].fault == FAULT_ABSENT;
    return xasprintf("hca = 'mlx5_%zu'", place);
}

static void note_if_found(int campaign, size_t node, size_t rail)
{
    struct defect *defect = defect_at(node, rail);
    char *name = name_of(node, rail);
    char *as =
        xasprintf("node = 'n%zu' AND %s AND peer IS NULL AND kind IN (%s)", node, name,
                  defect->fault == FAULT_ABSENT ? "'missing'" : "'no-traffic', 'slow', 'corrupt'");
    char *query = xasprintf("SELECT 1 FROM v_findings WHERE campaign = %d AND %s"
                            " AND evidence NOT LIKE '[\"campaign %%'",
                            campaign, as);

    if (defect->fault && exists(xstrdup(query))) {
        defect->found_by = campaign;
        defect->is_fault |= exists(xasprintf("%s AND severity = 'fault'", query));
        set_text(&defect->found_as, as);
    }
    free(query);
    free(name);
    free(as);
}

static void check_still_held(int campaign, size_t node, size_t rail, const struct defect *defect)
{
    char *listed = night_report(campaign, FORMAT_HOSTLIST, NODE_GOOD);
    struct strings good = {0};
    char *id = xasprintf("n%zu", node);
    struct error err;

    assert_done(hostlist_expand(text_trim(listed), NODES, &good, &err), &err);
    require(exists(xasprintf("SELECT 1 FROM v_open_findings WHERE node = '%s'", id)),
            "what is still broken has no open finding", node, rail);
    require(!exists(xasprintf("SELECT 1 FROM v_followups WHERE campaign = %d AND origin = %d"
                              " AND outcome = 'fixed' AND %s",
                              campaign, defect->found_by, defect->found_as)),
            "what is still broken was called fixed", node, rail);
    require(night.killed_after || rail == OFF ||
                !exists(xasprintf("SELECT 1 FROM v_hcas WHERE campaign = %d AND status = 'good'"
                                  " AND guid = 'b83f:0000:0001:%04zx'",
                                  campaign, world.cards[node][rail].number)),
            "what is still broken was called good", node, rail);
    if (defect->is_fault) {
        require(!strings_contain(&good, id), "a node with an open fault is listed as good", node,
                rail);
        require(exists(xasprintf("SELECT 1 FROM v_status WHERE id = '%s' AND status = 'bad'", id)),
                "a node with an open fault is not bad", node, rail);
        require(night.parent == UNKNOWN || night.killed_after || night.status != CAMPAIGN_PASS ||
                    night.sim->roster.nodes[node].left_out,
                "a rerun passed with a fault still there", node, rail);
    }
    strings_free(&good);
    free(listed);
    free(id);
}

static void check_campaign(int campaign)
{
    for (size_t n = 0; n < NODES; n++) {
        for (size_t rail = 0; rail <= RAILS; rail++) {
            struct card *in_slot = rail == OFF ? NULL : &world.cards[n][rail];

            if (in_slot && !in_slot->seen)
                in_slot->seen |= exists(xasprintf(
                    "SELECT 1 FROM cards WHERE campaign = %d AND guid = 'b83f:0000:0001:%04zx'",
                    campaign, in_slot->number));
            if (world.slots[n][rail].found_by)
                check_still_held(campaign, n, rail, &world.slots[n][rail]);
            if (in_slot && in_slot->seen && in_slot->defect.found_by && !world.slots[n][rail].fault)
                check_still_held(campaign, n, rail, &in_slot->defect);
            note_if_found(campaign, n, rail);
        }
    }
}

static void add_options(struct buffer *line, bool is_rerun)
{
    static const char *const options[] = {
        "--checks ping",
        "--checks links",
        "--checks rdma",
        "--hca mlx5_0",
        "--hca mlx5_[1-2]",
        "--exclude-hca mlx5_1",
        "--rails 1",
        "--rails 2 --select last",
        "--rails 2 --attempts 1",
        "--rails all",
        "--min-ratio 0",
        "--min-gbps 0 --min-ratio 0",
        "--tcp-min-gbps 0",
        "--passive",
        "--size 4K",
        "--pairing random",
        "--soak 20s",
        "--fail-on warning",
    };
    size_t which = roll(COUNT_OF(options) + 4);

    if (which < COUNT_OF(options))
        buffer_printf(line, " %s", options[which]);
    if (is_rerun && roll(4) == 0)
        buffer_printf(line, " %s n%zu", roll(2) ? "-w" : "-x", roll(NODES));
}

static void conduct(const char *line, bool may_be_cut_short)
{
    if (!night_begin_command(NODES, RAILS, line))
        return;
    build_fleet();
    if (may_be_cut_short && roll(8) == 0)
        night.killed_after = 1 + (int)roll(40);
    else if (may_be_cut_short && roll(12) == 0)
        night.sim->stop_at_ms = 1 + (int64_t)roll(60000);
    else if (may_be_cut_short && roll(12) == 0)
        night.sim->nodes[roll(NODES)].lost_in_job = 1 + (int)roll(3);
    world.campaigns = night_run();
    buffer_printf(&world.steps, "%d: %s (killed after %d, stopped at %d): %s\n", world.campaigns,
                  line, night.killed_after, (int)night.sim->stop_at_ms,
                  campaign_status_names[night.status]);
    check_campaign(world.campaigns);
}

/* With every node there, it leaves nothing open on a node that is sound. */
static void rerun_plainly(void)
{
    bool moved_unseen = false;

    for (size_t n = 0; n < NODES; n++)
        for (size_t rail = 0; rail < RAILS; rail++)
            moved_unseen |= !world.cards[n][rail].seen;
    memset(world.lost, 0, sizeof world.lost);
    conduct("rerun", false);
    /* It cannot bring back the soak that a card needs before it knows where the card is. */
    if (moved_unseen && night.status != CAMPAIGN_PASS && !night.sim->settings.soak_ms &&
        exists(xstrdup("SELECT 1 FROM tracked_findings f JOIN parts p ON p.finding = f.id"
                       " WHERE state = 'open' AND role = 'card' AND terms LIKE '%soak%'")))
        conduct("rerun", false);
    for (size_t n = 0; n < NODES; n++) {
        bool sound = true;

        for (size_t rail = 0; rail <= RAILS; rail++)
            sound &= !defect_at(n, rail)->fault;
        require(!sound || !exists(xasprintf("SELECT 1 FROM v_open_findings WHERE node = 'n%zu'"
                                            " AND peer IS NULL AND campaign < %d",
                                            n, world.campaigns)),
                "a plain rerun left open what was mended", n, 0);
    }
}

static void take_step(void)
{
    size_t what = roll(20), node = roll(NODES);
    struct buffer line = {0};

    if (what < 4) {
        plant(node, roll(RAILS));
    } else if (what < 7) {
        repair(roll(PLACES));
    } else if (what < 8) {
        world.lost[node] = !world.lost[node];
        buffer_printf(&world.steps, "n%zu is %s\n", node, world.lost[node] ? "lost" : "back");
    } else if (what < 9) {
        night_prune(1);
        buffer_printf(&world.steps, "prune\n");
    } else if (what < 11 && world.campaigns) {
        rerun_plainly();
    } else {
        buffer_printf(&line, "%s", what < 15 || !world.campaigns ? "run" : "rerun");
        add_options(&line, text_equal(buffer_text(&line), "rerun"));
        conduct(buffer_text(&line), true);
    }
    buffer_free(&line);
}

static void live(uint64_t seed)
{
    world = (struct world){seed, seed};
    assert_int_equal(sqlite3_open("r.db", &world.reader), SQLITE_OK);
    for (size_t n = 0; n < NODES; n++)
        for (size_t rail = 0; rail < RAILS; rail++)
            world.cards[n][rail].number = world.cards_made++;
    for (int step = 0; step < STEPS || !world.campaigns; step++)
        take_step();
    for (size_t n = 0; n < NODES; n++) {
        mend(&world.slots[n][OFF]);
        for (size_t rail = 0; rail < RAILS; rail++) {
            mend(&world.slots[n][rail]);
            mend(&world.cards[n][rail].defect);
        }
    }
    buffer_printf(&world.steps, "mend all\n");
    rerun_plainly();
    require(!exists(xstrdup("SELECT 1 FROM v_open_findings")), "a finding is still open", 0, 0);
    buffer_free(&world.steps);
    sqlite3_close(world.reader);
}

static void the_broken_stays_open_and_the_mended_closes(void **state)
{
    const char *asked = getenv("HISTORIES"), *from = getenv("FIRST_SEED");
    uint64_t first = from ? strtoull(from, NULL, 10) : 1;
    uint64_t count = asked ? strtoull(asked, NULL, 10) : HISTORIES;

    for (uint64_t seed = first; seed < first + count; seed++) {
        assert_int_equal(nights_enter(state), 0);
        live(seed);
        assert_int_equal(nights_leave(state), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_broken_stays_open_and_the_mended_closes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
