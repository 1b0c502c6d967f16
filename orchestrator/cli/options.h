/* Every option is declared once, in a table that also gives the help and the config keys. */
#pragma once

#include <stdio.h>

#include "db/query.h"
#include "model/provision.h"
#include "model/settings.h"
#include "report/report.h"
#include "transport/transport.h"

enum command_id {
    COMMAND_RUN = 1 << 0,
    COMMAND_RERUN = 1 << 1,
    COMMAND_REPORT = 1 << 2,
    COMMAND_HISTORY = 1 << 3,
    COMMAND_DIFF = 1 << 4,
    COMMAND_EXCLUDE = 1 << 5,
    COMMAND_INVENTORY = 1 << 6,
    COMMAND_CLEANUP = 1 << 7,
    COMMAND_PRUNE = 1 << 8,
    COMMAND_STATUS = 1 << 9,
    COMMAND_CLOSE = 1 << 10,
};

/* Which nodes, besides the inventory. The lists hold hostlists. */
struct node_choice {
    struct strings added;
    struct strings removed;
    struct strings partners;
    char *topology;
};

struct options {
    struct settings settings;
    struct node_choice nodes;
    struct provision_request provision;
    struct transport_options login;
    struct report_style style;
    struct history_filter filter;
    struct strings outputs; /* "FORMAT=FILE", or a file */
    struct {
        char *before;
        int keep_last;
    } prune;
    char *shape;
    char *baseline;
    char *reason;
    bool dry_run;
    char *label;
    char *db;
    struct strings configs;
    bool help;
    struct strings inherited; /* "name=value" of those that were given and that are stored */
    struct strings passed_on; /* of a rerun: the same of those that the next one starts from */
};

enum option_type {
    OPTION_FLAG,     /* bool */
    OPTION_INT,      /* int, from `least` to `most` */
    OPTION_HEX,      /* int */
    OPTION_REAL,     /* double */
    OPTION_SECONDS,  /* int, in milliseconds */
    OPTION_TIME,     /* int, in milliseconds; takes s, m, h and d; 0 unless given */
    OPTION_BYTES,    /* int64_t */
    OPTION_CHOICE,   /* an enum, by `names` */
    OPTION_SET,      /* unsigned: a bit for each of `names` in a list */
    OPTION_TEXT,     /* char * */
    OPTION_PATH,     /* char *, made absolute */
    OPTION_PATHS,    /* struct strings: one more path each time */
    OPTION_NAMES,    /* struct strings: a list of HCAs */
    OPTION_PATTERNS, /* a list of shell patterns */
    OPTION_TEXTS,    /* struct strings: one more each time */
    OPTION_EXPECT,   /* struct expectation */
};

/* Which values of an option a rerun takes over. */
enum inheritance {
    INHERITED_ALWAYS,
    INHERITED_FROM_RUN, /* it can narrow a campaign, so given to a rerun it holds for that alone */
    INHERITED_NEVER,    /* though it is stored */
};

struct option_spec {
    const char *name;
    char letter;
    unsigned commands;
    enum option_type type;
    size_t offset;
    const char *value_name;
    const char *help;
    const char *preset; /* parsed like a value; without it the member is left unknown or empty */
    double least;
    double most;
    const char *const *names;
    const char *heading; /* starts a part of the help */
    bool own;            /* it belongs to one invocation: a rerun does not inherit it */
    bool keyed; /* KEY=VALUE: a later source replaces only its own keys, and no secret is stored */
    enum inheritance inheritance;
    const char *unset;     /* the word that leaves a number unknown, as if it were not given */
    bool bears_on_figures; /* campaigns that differ in it are not held against each other */
};

/* Ends with a row that has no name. */
extern const struct option_spec option_specs[];

/* One option as it was given. */
struct setting {
    const struct option_spec *spec;
    char *value;
    char *origin; /* "--rails", or "lab.conf:3: rails" */
};

/* Options from one source, not yet checked, and the words that are not options. */
struct given {
    struct setting *settings;
    size_t count;
    struct strings operands;
};

/* parse.c. The caller frees `out`, which starts zeroed, also after a failure. */
int given_from_arguments(enum command_id command, char *const *words, struct given *out,
                         struct error *err);
int given_from_config(enum command_id command, const char *path, struct given *out,
                      struct error *err);
/* What a later file gives replaces what earlier ones gave. */
int given_from_configs(enum command_id command, const struct strings *paths, struct given *out,
                       struct error *err);
int given_from_stored(const struct strings *stored, struct given *out, struct error *err);
bool given_has(const struct given *given, const char *name);
void given_free(struct given *given);

/* values.c */
void options_init(struct options *options);
/* What it gives replaces what earlier sources gave. */
int options_apply(struct options *options, const struct given *given, struct error *err);
void options_free(struct options *options);
/* Adds the names of the options that bear on figures. */
void options_bearing_on_figures(struct strings *names);
/* A number with a unit of the option's type, within its bounds. */
int option_parse_number(const struct option_spec *spec, const char *text, double *out,
                        struct error *err);

/* expectation.c: adds what "rails=8,rate=400" asks for. */
int expectation_parse(const char *text, struct expectation *out, struct error *err);
void expectation_clear(struct expectation *expect);

/* Takes one option's entries out of a list of "name=value". */
void options_forget(struct strings *inherited, const char *name);
