/*
 * Starts a program in a process group of its own, with a guard that ends that group when it is told
 * to, and when the agent dies of whatever cause.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/error.h"

/* How a program is ended before its time. SIGKILL comes last in each. */
enum stopping {
    STOP_PROMPTLY, /* SIGTERM at once */
    STOP_GENTLY,   /* for one that may hold a card's semaphore: it may first finish by itself */
    STOP_WITHOUT_SIGTERM, /* the same, for one whose handler of SIGTERM does harm */
};

enum {
    STOP_PROMPTLY_MS = 2000, /* until SIGKILL */
    STOP_GENTLY_MS = 12000,  /* the same for the other two */
};

struct process_spec {
    const char *const *argv;        /* ends with NULL; the first is looked up by program_find */
    const char *const *environment; /* "NAME=value" to add, ending with NULL; sudo drops them */
    int limit_ms;
    bool as_root;      /* through `sudo -n`, unless the agent is root; ask root_check first */
    bool empty_folder; /* it runs in a new folder, which goes when it ends */
    enum stopping stopping;
};

enum {
    SPAWN_OUT,
    SPAWN_ERR,
    SPAWN_STREAMS
};

struct spawned {
    pid_t program;
    pid_t guard;                /* 0 under sudo, where it is no child of ours */
    int orders;                 /* to the guard */
    int streams[SPAWN_STREAMS]; /* -1 once closed */
    char *folder;
    enum stopping stopping;
};

/*
 * The path of a program on PATH or in an sbin folder, or NULL. The caller frees it. An absolute
 * path stands for itself; relative folders of PATH do not count.
 */
char *program_find(const char *name);

/* After a start that succeeds, spawn_kill and spawn_release must follow. */
int spawn_guarded(const struct process_spec *spec, struct spawned *out, struct error *err);

/* Has the guard begin to end the program. Returns the milliseconds until it sends SIGKILL. */
int spawn_stop(const struct spawned *child);

void spawn_kill(const struct spawned *child);

/* Reaps the guard, and closes and removes what is left. The program is the caller's to reap. */
void spawn_release(struct spawned *child);
