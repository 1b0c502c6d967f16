/* Lists of names with ranges, as pdsh and Slurm write them: "gpu[01-02,04],login". */
#pragma once

#include "common/text.h"

#define HOSTLIST_SEPARATORS ", \t\r\n"

enum {
    HOSTLIST_PATTERN_BYTES_MAX = 1024 /* without the insides of its ranges */
};

enum hostlist_dialect {
    HOSTLIST_PDSH,    /* [01-16,20], and ClusterShell's step: [1-9/2] */
    HOSTLIST_ANSIBLE, /* [01:16], [1:9:2], [a:f] */
};

/*
 * Appends the names of `list` in the order written, repeats included. Commas and white space part
 * the patterns. It fails, before it makes them, if `out` would then hold more than `limit`. Names
 * are not checked. The caller frees `out` either way.
 */
int hostlist_expand(const char *list, size_t limit, struct strings *out, struct error *err);

/*
 * The same for one pattern, which may have several brackets. A bracket that opens the host and
 * holds no range stays as it is: "[fd00::1]:22".
 */
int hostlist_expand_pattern(const char *pattern, enum hostlist_dialect dialect, size_t limit,
                            struct strings *out, struct error *err);

/*
 * Takes the pattern that `*list` starts with, and moves past it. Double quotes around one make it a
 * name as it stands, in which "" is a quote. The caller frees the result.
 */
char *hostlist_take(const char **list, bool *quoted);

/* The length of what precedes the first of `separators` outside brackets. */
size_t hostlist_span(const char *text, const char *separators);

/*
 * Folds names. The list is sorted in place and repeats count once. With a `width` other than 0,
 * what does not fit in about so many characters is counted instead: "gpu[01-02] and 7 more". The
 * caller frees the result.
 */
char *hostlist_fold(struct strings *names, size_t width);
