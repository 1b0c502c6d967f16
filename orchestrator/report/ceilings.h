/* Rails folded by their ceiling and floor, with what they reached. */
#pragma once

#include "common/number_text.h"
#include "db/rows.h"

/* Both are NAN where it has no figure. */
struct range {
    double least;
    double most;
};

/* HCAs with one ceiling and floor, set by the same kind of limit. */
struct ceiling_group {
    size_t count;
    struct strings nodes;
    struct strings hcas;
    char *limit; /* without its PCI address where that differs among them; or NULL */
    struct range ceiling_gbps;
    struct range floor_gbps;
    struct range reached_gbps;
    struct range share;
};

struct ceiling_groups {
    struct ceiling_group *items; /* the largest first */
    size_t count;
};

/* Of the HCAs that were chosen for testing. Where there are over `most`, the last has the rest. */
struct ceiling_groups ceilings_create(const struct campaign_rows *rows, size_t most);
void ceilings_free(struct ceiling_groups *groups);

/*
 * Adds a line for each of at most `most` groups, with no more than `width` bytes of its limit:
 * "392 Gb/s (port rate of 400 Gb/s), floor 235; reached 97-99%".
 */
void ceilings_describe(const struct campaign_rows *rows, size_t most, size_t width,
                       struct strings *out);

/* What similar rails' limits have in common. NULL gives NULL. The caller frees it. */
char *ceilings_without_address(const char *limit);

/* "392", "196-392" and "97-99%". Each is empty for a range with no figure. */
struct figure ceilings_gbps(struct range gbps);
struct figure ceilings_percent(struct range share);
