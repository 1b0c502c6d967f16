#include "db/visit.h"

#include <stdlib.h>

#include "db/sql.h"

static const struct field card_fields[] = {
    FIELD(struct visit_card, id),
    FIELD(struct visit_card, identity),
    FIELD(struct visit_card, label),
    FIELD(struct visit_card, name),
    FIELD(struct visit_card, port),
    FIELD(struct visit_card, guid),
    FIELD(struct visit_card, pci),
    FIELD(struct visit_card, rail),
    FIELD(struct visit_card, state),
    FIELD(struct visit_card, gbps),
    ENUM_FIELD(struct visit_card, status, hca_status_names),
};
static const struct schema card_schema = SCHEMA(struct visit_card, card_fields);

static const struct field figure_fields[] = {
    FIELD(struct visit_figure, hca),
    FIELD(struct visit_figure, address),
    ENUM_FIELD(struct visit_figure, check, check_names),
    FIELD(struct visit_figure, test),
    FIELD(struct visit_figure, sent),
    FIELD(struct visit_figure, partner),
    FIELD(struct visit_figure, partner_hca),
    FIELD(struct visit_figure, partner_address),
    FIELD(struct visit_figure, retest),
    FIELD(struct visit_figure, passed),
    FIELD(struct visit_figure, failed),
    FIELD(struct visit_figure, gbps),
};
static const struct schema figure_schema = SCHEMA(struct visit_figure, figure_fields);

#define FILLED_FIELDS                                                                              \
    LIST_FIELD(struct visit, cards, card_count, card_schema),                                      \
        LIST_FIELD(struct visit, figures, figure_count, figure_schema),                            \
        FIELD(struct visit, drifted), FIELD(struct visit, blamed)

static const struct field filled_fields[] = {FILLED_FIELDS};
static const struct schema filled_schema = SCHEMA(struct visit, filled_fields);

static const struct field visit_fields[] = {
    FIELD(struct visit, id),       FIELD(struct visit, campaign),
    FIELD(struct visit, started),  FIELD(struct visit, load),
    FIELD(struct visit, machine),  FIELD(struct visit, name),
    FIELD(struct visit, address),  ENUM_FIELD(struct visit, status, node_status_names),
    FIELD(struct visit, reached),  FIELD(struct visit, spare),
    FIELD(struct visit, partner),  FIELD(struct visit, typed_load),
    FIELD(struct visit, image_id), FILLED_FIELDS,
};
const struct schema visit_schema = SCHEMA(struct visit, visit_fields);

static const struct field visits_fields[] = {LIST_FIELD(struct visits, items, count, visit_schema)};
const struct schema visits_schema = SCHEMA(struct visits, visits_fields);

#define VISITS                                                                                     \
    "SELECT n.id, n.campaign, n.image_id,"                                                         \
    " date(c.started, 'unixepoch') AS started, l.settings AS load,"                                \
    " l.options AS typed_load,"                                                                    \
    " n.machine, n.name, n.address, n.status, n.facts IS NOT NULL AS reached, n.spare, n.partner"  \
    " FROM nodes n JOIN campaigns c ON c.id = n.campaign JOIN loads l ON l.campaign = c.id"

int visits_of_campaign(struct db *db, int campaign, struct visits *out, struct error *err)
{
    *out = (struct visits){0};
    return sql_rows(db, VISITS " WHERE n.campaign = ? ORDER BY n.id", VALUES(INTEGER(campaign)),
                    &visit_schema, &out->items, &out->count, err);
}

int visits_like(struct db *db, const struct visit *visit, int before, int most, struct visits *out,
                struct error *err)
{
    *out = (struct visits){0};
    return sql_rows(
        db,
        VISITS " WHERE n.machine = ? AND n.campaign < ? AND l.settings = ?"
               " AND c.finished IS NOT NULL"
               " AND EXISTS (SELECT 1 FROM pairs p JOIN attempts t ON t.pair = p.id"
               " WHERE p.a = n.id OR p.b = n.id) ORDER BY n.campaign DESC LIMIT ?",
        VALUES(INTEGER(visit->machine), INTEGER(before), TEXT(visit->load), INTEGER(most)),
        &visit_schema, &out->items, &out->count, err);
}

static int compare_ids(const void *id, const void *visit)
{
    int64_t a = *(const int64_t *)id, b = ((const struct visit *)visit)->id;

    return (a > b) - (a < b);
}

struct visit *visits_find(const struct visits *visits, int64_t id)
{
    if (visits->count == 0)
        return NULL;
    return bsearch(&id, visits->items, visits->count, sizeof *visits->items, compare_ids);
}

#define ADDRESS(side)                                                                              \
    "coalesce(m." side "_address, (SELECT address FROM ends WHERE id = m." side "_end))"
#define EITHER(from, to) "CASE m.from_node WHEN ?1 THEN " from " ELSE " to " END"

// clang-format off
static const char figures_sql[] =
    "SELECT " EITHER("m.from_hca", "m.to_hca") " AS hca,"
    " " EITHER(ADDRESS("from"), ADDRESS("to")) " AS address,"
    " m.\"check\", m.test, m.from_node = ?1 AS sent, p.retest,"
    " " EITHER("m.to_node", "m.from_node") " AS partner,"
    " " EITHER("m.to_hca", "m.from_hca") " AS partner_hca,"
    " " EITHER(ADDRESS("to"), ADDRESS("from")) " AS partner_address,"
    " sum(m.status = 'pass') AS passed, sum(m.status = 'fail') AS failed,"
    " max(m.gbps) FILTER (WHERE m.gbps > 0 AND m.test != 'read-cold' AND m.status != 'skipped'"
    "  AND NOT EXISTS (SELECT 1 FROM (SELECT coalesce(m.figures, '') || coalesce("
    "   (SELECT text FROM templates WHERE id = m.template), '') AS said)"
    "   WHERE instr(said, '\"congested\":true') OR instr(said, '\"intervals\":'))) AS gbps"
    " FROM pairs p JOIN attempts t ON t.pair = p.id JOIN measurements m ON m.attempt = t.id"
    " WHERE (p.a = ?1 OR p.b = ?1) AND p.a != p.b AND (?2 IS NULL OR ?2 IN (m.from_hca, m.to_hca))"
    " AND (NOT ?3 OR (m.gbps > 0 AND m.test != 'read-cold'))"
    " GROUP BY 1, 2, 3, 4, 5, 6, 7";
// clang-format on

static int fill(struct db *db, struct visit *visit, int64_t hca, bool bandwidths, struct error *err)
{
    const struct value *key = VALUES(INTEGER(visit->id));

    visit_empty(visit);
    if (sql_rows(db,
                 "SELECT id, identity, label, name, port, known_guid AS guid, pci, rail, state,"
                 " gbps, status FROM cards WHERE node = ? ORDER BY id",
                 key, &card_schema, &visit->cards, &visit->card_count, err) < 0 ||
        sql_strings(db, "SELECT hca FROM findings WHERE node = ? AND kind = 'drift'", key,
                    &visit->drifted, err) < 0 ||
        sql_strings(db,
                    "SELECT hca FROM findings WHERE node = ? AND severity = 'fault'"
                    " AND kind IN ('slow', 'no-traffic', 'corrupt', 'ambiguous', 'routing')",
                    key, &visit->blamed, err) < 0)
        return -1;
    return sql_rows(db, figures_sql, VALUES(INTEGER(visit->id), INTEGER(hca), INTEGER(bandwidths)),
                    &figure_schema, &visit->figures, &visit->figure_count, err);
}

int visit_fill(struct db *db, struct visit *visit, int64_t hca, struct error *err)
{
    return fill(db, visit, hca, false, err);
}

int visit_fill_bandwidths(struct db *db, struct visit *visit, struct error *err)
{
    return fill(db, visit, UNKNOWN, true, err);
}

void visit_empty(struct visit *visit)
{
    struct visit filled = *visit;

    schema_free(&filled_schema, &filled);
    visit->cards = NULL;
    visit->figures = NULL;
    visit->card_count = visit->figure_count = 0;
    visit->drifted = visit->blamed = (struct strings){0};
}

const struct visit_card *visit_card(const struct visit *visit, int64_t hca)
{
    for (size_t i = 0; i < visit->card_count; i++)
        if (visit->cards[i].id == hca)
            return &visit->cards[i];
    return NULL;
}
