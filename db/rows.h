/* What queries return. The members are the keys of the JSON report and the columns of the views. */
#pragma once

#include "common/schema.h"
#include "model/words.h"

struct campaign_row {
    int id;
    int parent;
    char *label;
    enum campaign_status status;
    int rounds;
    char *started;
    char *finished; /* NULL while it runs, and when it was killed */
    int seconds;
    int node_count;
    int faults;
    int warnings;
};

struct hca_row {
    char *name;
    int port;
    char *guid;
    enum hca_status status;
    char *reason;
    char *label;
    char *rail;
    char *pci;
    char *firmware;
    char *state;
    char *link_layer;
    double gbps;          /* the link's rate */
    double measured_gbps; /* see struct card_row */
    double median_gbps;
    double ratio;
    bool chosen;         /* it is a rail, and neither unused nor excluded */
    double ceiling_gbps; /* see struct ceiling_record */
    char *ceiling;       /* what sets it */
    double floor_gbps;
    double reached_gbps; /* its best under load, in its weakest test and direction */
    double share;        /* of the ceiling, where 1 is all of it */
};

struct tool_row {
    char *name;
    char *device;
    char *hca;
    char *status;
    char *reason;
    char *detail;
    json_t *said;
};

struct node_row {
    char *id;
    char *address;
    enum node_status status;
    char *reason;
    char *group;
    char *kernel;
    char *ofed;
    char *name; /* what its provider calls it */
    char *shape;
    char *hostname;
    char *product;
    char *serial;
    bool partner; /* it served others and was not judged, so `status` says nothing */
    struct hca_row *hcas;
    size_t hca_count;
    struct tool_row *tools; /* see query_add_tools */
    size_t tool_count;
};

struct attempt_row {
    int number;
    struct strings rails;
    struct strings excluded;
};

struct pair_row {
    int64_t pair;
    int round;
    char *a;
    char *b;
    bool retest;
    bool alone; /* it ran rails one at a time, so its figures are not those of a loaded node */
    enum pair_status status;
    char *reason;
    struct attempt_row *attempts;
    size_t attempt_count;
};

struct finding_row {
    enum severity severity;
    enum finding_kind kind;
    char *node;
    char *hca;
    char *peer;
    char *message;
    struct strings evidence;
    char *advice;
    char *pci; /* of the HCA */
    char *serial;
    char *node_serial;
    enum cause cause;
};

struct exclusion_row {
    char *node;
    char *hca;
    char *peer;
    int round;
    int attempt;
    char *reason;
};

/* The measurements of one rail, or of one check over IP. */
struct summary_row {
    char *check;
    char *rail;
    int passed;
    int failed;
    double least_gbps; /* these two are of those that passed */
    double most_gbps;
    double most_latency_us; /* of those that failed too, since it may be why they did */
};

/*
 * How fast an HCA was. Each test and direction counts with its best figure, so that a slow partner
 * does not count against it; this is the one of those that lies lowest against similar HCAs.
 */
struct card_row {
    char *node;
    char *hca;
    char *test;
    double gbps;
    double median_gbps;
    double ratio;
};

enum followup_outcome {
    FOLLOWUP_NOT_RETESTED,
    FOLLOWUP_STILL_BAD,
    FOLLOWUP_NEW,
    FOLLOWUP_FIXED,
    FOLLOWUP_COUNT
};

/* What a rerun made of a finding. */
struct followup_row {
    enum followup_outcome outcome;
    enum severity severity;
    enum finding_kind kind;
    char *node;
    char *hca;
    char *message;
};

/* A standing exclusion that kept something out of the campaign. */
struct obeyed_row {
    char *node;
    char *hca;
    char *reason;
    char *time;
};

/* One campaign, less its measurements, of which there may be a million. */
struct campaign_rows {
    struct campaign_row campaign;
    struct node_row *nodes;
    size_t node_count;
    struct pair_row *pairs;
    size_t pair_count;
    struct finding_row *findings; /* faults first */
    size_t finding_count;
    struct exclusion_row *exclusions;
    size_t exclusion_count;
    struct summary_row *summary; /* by check, then by rail */
    size_t summary_count;
    struct strings notes;
    struct card_row *slowest; /* the slowest first */
    size_t slowest_count;
    struct followup_row *followups; /* faults first */
    size_t followup_count;
    struct obeyed_row *obeyed;
    size_t obeyed_count;
    struct campaign_setup {
        char *version;   /* of the railcheck that ran it */
        json_t *options; /* the settings that were in effect, by name */
    } setup;
    bool given_up; /* this process ran it, and could not store its end; the last note says why */
};

struct campaign_history {
    struct campaign_row *items;
    size_t count;
};

extern const char *const followup_outcome_names[];

extern const struct schema campaign_setup_schema;
extern const struct schema card_row_schema, followup_row_schema, obeyed_row_schema;
extern const struct schema campaign_row_schema, hca_row_schema, tool_row_schema, node_row_schema,
    attempt_row_schema, pair_row_schema, finding_row_schema, exclusion_row_schema,
    summary_row_schema, campaign_rows_schema, campaign_history_schema;

/* An order for the texts of rows, in which NULL counts as empty. */
int rows_compare_text(const char *a, const char *b);

/* What its medians are stored by: its shape, or else its product, or else "". */
const char *rows_model(const struct node_row *node);
