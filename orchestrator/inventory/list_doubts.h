/* What a bare list may mean other than nodes: prose, a table without its header, slot counts. */
#pragma once

#include "inventory/collector.h"

/* Zero it to start. */
struct doubts {
    int slots_line; /* the first with "host:8" */
    int port_line;  /* the first with "host:2222" */
    int first_line;
    size_t rows;
    size_t mixed_rows; /* with both an address and a name, or both an OCID and something else */
    size_t width;      /* of the first row, if it could be a header and the others its rows */
    char *first_word;  /* of the row before */
    char *last_word;
};

/* Whether ";" parts nodes, as in "n1;n2", and is not shell syntax, as in "n1;reboot". */
bool doubts_allow_semicolons(const char *line);

int doubts_refuse_prose(const char *line, struct error *err);

/* Cuts ":N" off `pattern` where it is a count of slots, not a port. */
int doubts_cut_slots(struct doubts *doubts, char *pattern, int line, struct error *err);

int doubts_note_row(struct doubts *doubts, const struct strings *words, int line,
                    struct error *err);

/* Frees `doubts`. Returns `status`, or -1 if the list as a whole is in doubt. */
int doubts_finish(struct doubts *doubts, struct collector *c, int status, struct error *err);
