/*
 * Fills a database with simulated campaigns of one fleet, of which only the last has faults:
 * sim_bench_campaigns DATABASE NODES RAILS CAMPAIGNS PERCENT_BAD
 */
#include "tests/sim/stored.h"

int main(int argc, char **argv)
{
    size_t numbers[4];
    struct error err;
    struct db *db;

    if (argc != 2 + COUNT_OF(numbers)) {
        fprintf(stderr, "usage: %s DATABASE NODES RAILS CAMPAIGNS PERCENT_BAD\n", argv[0]);
        return 2;
    }
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = strtoul(argv[2 + i], NULL, 10);
    stored_require(db_open(argv[1], DB_CREATE, &db, &err), &err);
    for (size_t left = numbers[2]; left--;) {
        struct sim *sim = sim_create(
            (struct fleet_spec){numbers[0], numbers[1], 32, true, .networks = true, .seed = left});

        if (left == 0 && numbers[3]) {
            sim_plant(sim, (double)numbers[3] / 100);
            sim->nodes[numbers[0] - 1].unreachable = true;
        }
        stored_run(db, sim, UNKNOWN);
        sim_destroy(sim);
    }
    db_close(db);
    return 0;
}
