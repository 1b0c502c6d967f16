/* Every option is declared once, in a table that also gives the help and the config keys. */
#pragma once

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
    const char *topology_text; /* it belongs to the invocation */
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
    OPTION_CHECKS,   /* the checks of struct settings */
    OPTION_EXPECT,   /* struct expectation */
};

/* By default an option is stored with a campaign, and every later rerun inherits it. */
enum option_class {
    CLASS_NOT_STORED = 1 << 0, /* it belongs to one invocation */
    CLASS_NOT_INHERITED =
        1 << 1,                 /* it is stored, but a rerun or a cleanup must be given it again */
    CLASS_NARROWS = 1 << 2,     /* given to a rerun, it holds for that one alone */
    CLASS_LIMIT = 1 << 3,       /* but its `unset` value lifts a limit, and is inherited */
    CLASS_VERDICT = 1 << 4,     /* with a new value, a rerun tests nodes that passed, too */
    CLASS_FIGURES = 1 << 5,     /* campaigns that differ in it are not compared */
    CLASS_BANDWIDTH = 1 << 6,   /* a rerun that differs in it does without its parent's medians */
    CLASS_KEYED = 1 << 7,       /* KEY=VALUE: a later source replaces only its own keys */
    CLASS_SECRET = 1 << 8,      /* a value that is a secret is not stored */
    CLASS_MAY_BE_PATH = 1 << 9, /* a value with a slash is made absolute */
    CLASS_NO_SETTING = 1 << 10, /* it is not among a campaign's settings in effect */
    CLASS_NOT_IN_CONFIG = 1 << 11,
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
    unsigned classes;
    const char *unset; /* the value that stands for none, as if it were not given */
};

/* Ends with a row that has no name. */
extern const struct option_spec option_specs[];

/* Whether the option adds up when it is repeated. */
bool option_is_list(const struct option_spec *spec);

/* Whether the value is the option's `unset`. */
bool option_is_unset(const struct option_spec *spec, const char *value);

/* Adds the names of the options of CLASS_FIGURES. */
void options_bearing_on_figures(struct strings *names);
