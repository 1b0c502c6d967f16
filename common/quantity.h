/* Numbers as people type them, with their units. */
#pragma once

enum quantity {
    QUANTITY_WHOLE,
    QUANTITY_HEX,
    QUANTITY_REAL,
    QUANTITY_SECONDS, /* "2" or "0.5s" */
    QUANTITY_TIME,    /* in seconds: "90", "30m", "2 hours" */
    QUANTITY_BYTES,   /* "4096", "16M", "1 GiB"; every unit is a power of two */
};

/* NAN where the text is no such quantity. Units may be in any case. */
double quantity_parse(enum quantity kind, const char *text);
