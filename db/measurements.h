/*
 * Stores a measurement with each of its figures in a column of its own, from which v_measurements
 * makes JSON again. Private to db/.
 */
#pragma once

#include "db/batch.h"
#include "model/record.h"

/* A row of `hcas`. */
struct stored_hca {
    int64_t id;
    char *end; /* how it first took part in a transfer, as JSON: most later ones repeat that */
    int64_t end_id;
};

/* What a measurement's record refers to. Index 0 is where the data came from. */
struct measurement_place {
    int64_t attempt;
    int64_t nodes[2];
    struct stored_hca *hcas[2]; /* NULL off the rails */
    int64_t time_s;
};

void measurement_store(struct batch *batch, const struct measurement_place *place,
                       const struct measurement_record *measurement);
