/* Holds a campaign that is being run against earlier ones. */
#pragma once

#include "db/db.h"
#include "model/campaign_end.h"
#include "model/roster.h"

struct review {
    int campaign;
    int parent; /* or UNKNOWN */
    const struct settings *settings;
    const struct roster *roster;
    struct campaign_end outcome; /* so far */
};

/* Before a campaign: gives the roster what history knows, its standing exclusions above all. */
int review_recall(struct db *db, struct roster *roster, struct error *err);

/*
 * After one: adds the findings that its baseline and history give, closes those that it has
 * disproved, and adds notes on the exclusions that --test-excluded has tried. Last of all it stores
 * the campaign's status. After a failure the campaign stays `incomplete`.
 */
int review_campaign(struct db *db, struct review *review, enum campaign_status *status,
                    struct error *err);
