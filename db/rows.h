/* What queries return. The members are the keys of the JSON report and the columns of the views. */
#pragma once

#include "model/words.h"
#include "protocol/schema.h"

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
    double gbps;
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
    struct hca_row *hcas;
    size_t hca_count;
    struct tool_row *tools;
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
    enum pair_status status;
    char *reason;
    struct attempt_row *attempts;
    size_t attempt_count;
};

struct measurement_row {
    int campaign;
    char *time;
    char *check;
    char *test;
    int attempt;
    enum measurement_status status;
    double gbps;
    double latency_us;
    char *error;
    char *from;
    char *from_hca;
    char *from_address;
    char *to;
    char *to_hca;
    char *to_address;
    json_t *figures;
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
};

struct exclusion_row {
    char *node;
    char *hca;
    char *peer;
    int round;
    int attempt;
    char *reason;
};

/* The measurements of one rail, or of one check over IP. Figures are of those that passed. */
struct summary_row {
    char *check;
    char *rail;
    int passed;
    int failed;
    double least_gbps;
    double most_gbps;
    double most_latency_us;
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
    struct summary_row *summary;
    size_t summary_count;
    struct strings notes;
};

/* One of the two lists is filled. */
struct history_rows {
    struct campaign_row *campaigns;
    size_t campaign_count;
    struct measurement_row *measurements;
    size_t measurement_count;
};

extern const struct schema campaign_row_schema, hca_row_schema, tool_row_schema, node_row_schema,
    attempt_row_schema, pair_row_schema, measurement_row_schema, finding_row_schema,
    exclusion_row_schema, summary_row_schema, campaign_rows_schema, history_rows_schema;
