/*
 * What a campaign learns, in the form in which it is stored. Nodes are places in the roster, HCAs
 * count a node's RECORD_HCAs from 0, and pairs count the RECORD_PAIRs from 0. A record owns
 * nothing.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include "model/campaign_end.h"
#include "model/roster.h"
#include "model/words.h"
#include "protocol/facts.h"
#include "protocol/tools.h"

#define NONE SIZE_MAX /* no node, HCA, rail or pair */

/* EFA and new virtual functions all have a GUID of zero. */
static inline bool guid_is_known(const char *guid)
{
    return guid && guid[strspn(guid, "0:")];
}

/* Whether a label is that name, or that name with a port. */
static inline bool label_is_of(const char *label, const char *name)
{
    return text_starts_with(label, name) && (!label[strlen(name)] || label[strlen(name)] == ':');
}

struct hca_record {
    size_t node;
    const char *label; /* "mlx5_0", or "mlx5_0:3" */
    const struct hca_facts *card;
    const struct port_facts *port;
};

struct status_record {
    size_t node;
    size_t hca; /* NONE for the node itself */
    enum node_status node_status;
    enum hca_status hca_status;
    const char *rail;    /* the fleet's name for the HCA's rail, or NULL */
    const char *reason;  /* why it was not tested, or NULL */
    bool unreadable;     /* a value that is expected of the node cannot be read */
    bool unjudged_fault; /* the node showed one as a partner or a spare, which is only a note */
};

/* What a rail can carry while all of its node's rails are loaded. */
struct ceiling_record {
    size_t node;
    size_t hca;
    double gbps;       /* NAN where nothing tells */
    const char *limit; /* what sets it, in words, or NULL */
    double floor_gbps; /* a figure under it is a fault; NAN where there is no floor */
};

struct pair_record {
    size_t pair;
    int round;
    size_t a;
    size_t b;
    bool retest; /* it is there to explain an earlier failure */
    enum pair_status status;
    const char *reason; /* why it is not `pass`, or NULL */
    bool alone;         /* it runs rails one at a time, so its figures are not of a loaded node */
};

struct attempt_record {
    size_t pair;
    int number;
    const struct strings *rails;
    const struct strings *excluded;
};

/* Index 0 is where the data came from. */
struct measurement_record {
    size_t pair; /* of whose latest attempt it is */
    enum test test;
    enum measurement_status status;
    size_t node[2];
    size_t hca[2];
    const char *address[2]; /* for a check over IP */
    double gbps;
    double latency_us;
    const json_t *figures; /* whatever else was measured, as an object, or NULL */
    const char *error;
};

/*
 * Holds the stored figures of one HCA in one pair against a gate that came later. With an `error`,
 * those under it fail; without one, the others pass.
 */
struct regrade_record {
    size_t pair;
    size_t node;
    size_t hca;
    enum test test;
    double floor_gbps;
    const char *error;
};

/* Left out of a pair from its next attempt on. */
struct exclusion_record {
    size_t pair;
    size_t node;
    size_t hca;
    const char *reason;
};

/* A standing exclusion kept a node or an HCA out. */
struct obeyed_record {
    int64_t exclusion;
    size_t node;
    size_t hca; /* NONE for the whole node, and for a card that is not there */
};

/* Something that a finding names as possibly at fault. */
struct finding_part {
    size_t node;
    size_t hca; /* NONE for the node itself, a network off the rails, or a card that is not there */
};

/* What the parts failed to do, and must do again for the finding to close. */
struct demand {
    enum check check; /* CHECK_LINKS or CHECK_TOOLS for what a node shows by itself */
    unsigned tests;   /* a bit for each enum test that fell short; none for those two checks */
    double
        gate_gbps;   /* the figure to reach in them, in both directions; 0 where a pass is enough */
    double limit_us; /* the latency to stay under; 0 for none */
    /* How many of the node's rails must be loaded together; under CHECK_LINKS, must be active. */
    int load;
    bool soak;         /* it showed only under a lasting load */
    bool same_partner; /* the two parts must meet it with each other */
    /* Of a mismatch: the key of --expect, or the fact of the baseline, that is not met; "" for
     * none. */
    const char *subject;
    int connections; /* so many must all pass, for a fault that showed only now and then; or 0 */
};

#define REASON_UNREADABLE "a value that is expected of it cannot be read"

struct finding {
    enum severity severity;
    enum finding_kind kind;
    size_t node;
    char *hca; /* a name, since a missing HCA has no record */
    size_t peer;
    char *message;
    struct strings evidence;
    char *advice;
    enum cause cause;
    struct finding_part *parts; /* none for a finding on the fleet as a whole */
    size_t part_count;
    struct demand demand;
    enum harm harm;
};

struct record {
    enum record_kind {
        RECORD_NODE,     /* `node`, once it has been reached */
        RECORD_HCA,      /* `hca` */
        RECORD_CEILING,  /* `ceiling`, for each HCA that is a rail; a later one replaces it */
        RECORD_TOOL,     /* `tool` */
        RECORD_STATUS,   /* `status` */
        RECORD_PAIR,     /* `pair`, when it is planned */
        RECORD_PAIR_END, /* `pair` */
        RECORD_ATTEMPT,
        RECORD_MEASUREMENT,
        RECORD_REGRADE, /* `regrade` */
        RECORD_EXCLUSION,
        RECORD_OBEYED,
        RECORD_FINDING,  /* `finding`, which stands for good */
        RECORD_VERDICTS, /* withdraws every earlier RECORD_VERDICT */
        RECORD_VERDICT,  /* `finding`, as things stand after the latest round */
        RECORD_NOTE,     /* `note`: something that the campaign did not test or prove */
        RECORD_MEDIAN,   /* `median`, which replaces the last for the same HCAs */
        RECORD_SURVEY,   /* `next_survey`: where a rerun must go on, as in struct roster */
        RECORD_END,      /* `end`: nothing more is measured. It is not stored; see amend_conclude */
    } kind;
    union {
        struct {
            size_t node;
            const char *address;
            const struct node_facts *facts;
        } node;
        struct hca_record hca;
        struct ceiling_record ceiling;
        struct {
            size_t node;
            const struct tool_result *result;
        } tool;
        struct status_record status;
        struct pair_record pair;
        struct attempt_record attempt;
        struct measurement_record measurement;
        struct regrade_record regrade;
        struct exclusion_record exclusion;
        struct obeyed_record obeyed;
        const struct finding *finding;
        const char *note;
        int next_survey;
        struct roster_median median;
        struct campaign_end end;
    };
};
