/* Libraries that are loaded at run time, so that a node without one gets a finding. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

struct symbol {
    const char *name;
    size_t offset;       /* of its pointer in the library's `functions` */
    const char *version; /* NULL for the default one */
    bool optional;       /* its pointer may stay NULL */
};

struct library {
    const char *file;
    const char *title;            /* for a person */
    const char *package;          /* that provides it */
    const struct symbol *symbols; /* ends with one that has no name */
    void *functions;
    int (*start)(struct error *err); /* may be NULL */
    pthread_mutex_t lock;            /* its own, since a driver may hang as it starts */

    enum {
        LIBRARY_UNTRIED,
        LIBRARY_LOADED,
        LIBRARY_FAILED
    } state;
    struct error failure;
};

/* Loads and starts it once and for good, or fails as it did the first time. For any thread. */
int library_load(struct library *library, struct error *err);
