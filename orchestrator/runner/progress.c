#include "runner/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>

#include "common/number_text.h"

enum {
    LINES_PER_ROUND = 8,
    USUAL_COLUMNS = 80,
    SECONDS_SHOWN_MAX = 120,
    /* How many transfers of --duration each check makes. */
    RDMA_TRANSFERS = 5,
    TCP_TRANSFERS = 2,
    /* How long each takes on a sound link, if it may end once it is steady. */
    RDMA_STEADY_MS = 300,
    TCP_STEADY_MS = 2300,
    OTHERS_MS = 1000, /* connecting, pings and the short transfers */
};

/* Pairs are numbered as in records. */
static void forecast_start_round(struct forecast *forecast, size_t first_pair, size_t pairs)
{
    free(forecast->started_ms);
    forecast->started_ms = xcalloc(pairs, sizeof *forecast->started_ms);
    forecast->first_pair = first_pair;
    forecast->pairs = pairs;
    forecast->ended = 0;
}

/* NULL for a pair that is over: a verdict may change one afterwards, even rounds later. */
static int64_t *start_of(const struct forecast *forecast, size_t pair)
{
    size_t place = pair - forecast->first_pair;

    return place < forecast->pairs && forecast->started_ms[place] != UNKNOWN
               ? &forecast->started_ms[place]
               : NULL;
}

static void forecast_start_pair(struct forecast *forecast, size_t pair, int64_t now_ms)
{
    int64_t *started_ms = start_of(forecast, pair);

    if (started_ms && *started_ms == 0)
        *started_ms = now_ms;
}

static void forecast_end_pair(struct forecast *forecast, size_t pair, bool passed, int64_t now_ms)
{
    int64_t *started_ms = start_of(forecast, pair);

    if (!started_ms)
        return;
    if (passed && *started_ms) {
        forecast->passed_ms += now_ms - *started_ms;
        forecast->passed++;
    }
    *started_ms = UNKNOWN;
    forecast->ended++;
}

static int64_t planned_ms(const struct settings *s)
{
    int64_t rdma_ms = s->duration_ms < 0 ? RDMA_STEADY_MS : s->duration_ms;
    int64_t tcp_ms = s->duration_ms < 0 ? TCP_STEADY_MS : s->duration_ms;
    int tcp_checks = settings_want(s, CHECK_IPERF3) + settings_want(s, CHECK_TCP);

    return (settings_want(s, CHECK_RDMA) ? RDMA_TRANSFERS * rdma_ms + s->soak_ms : 0) +
           tcp_ms * TCP_TRANSFERS * tcp_checks + OTHERS_MS;
}

/* UNKNOWN where no pair runs, and once the round has taken longer than was foreseen. */
static int64_t forecast_left_ms(const struct forecast *forecast, const struct settings *settings,
                                int64_t now_ms)
{
    int64_t pair_ms =
        forecast->passed ? forecast->passed_ms / forecast->passed : planned_ms(settings);
    int64_t running = 0, waiting = 0, longest_ms = 0, left_ms;

    for (size_t i = 0; i < forecast->pairs; i++) {
        waiting += forecast->started_ms[i] == 0;
        running += forecast->started_ms[i] > 0;
        if (forecast->started_ms[i] > 0)
            longest_ms = MAX(longest_ms, forecast->started_ms[i] + pair_ms - now_ms);
    }
    left_ms = running ? longest_ms + (waiting + running - 1) / running * pair_ms : 0;
    return left_ms ? left_ms : UNKNOWN;
}

/* 0 where there is no terminal, or a shell has put the campaign in the background. */
static size_t terminal_columns(void)
{
    struct winsize size;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || (foreground > 0 && foreground != getpgrp()))
        return 0;
    return size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

/* The last column stays empty, since some terminals go to the next line when it is written. */
static void draw(struct progress *progress, const char *line, size_t length)
{
    size_t columns = terminal_columns(), room = columns ? columns - 1 : 0;
    size_t width = length < room ? length : room;
    size_t covered = progress->drawn_width < room ? progress->drawn_width : room;

    if (width || covered)
        fprintf(stderr, "\r%-*.*s%s", (int)covered, (int)width, line, width ? "" : "\r");
    progress->drawn_width = width;
}

static void add_time_left(struct buffer *line, int64_t left_ms)
{
    int seconds = (int)((left_ms + 999) / 1000);

    if (left_ms == UNKNOWN)
        return;
    if (seconds <= SECONDS_SHOWN_MAX)
        buffer_printf(line, ", about %d s left in the round", seconds);
    else
        buffer_printf(line, ", about %d min left in the round", (seconds + 30) / 60);
}

static void draw_state(struct progress *p, const struct settings *settings)
{
    struct buffer line = {0};

    buffer_printf(&line, "logins %zu/%zu", p->reached, p->roster->node_count);
    if (p->round)
        buffer_printf(&line, ", round %d, pairs %zu/%zu", p->round, p->forecast.ended,
                      p->forecast.pairs);
    else if (p->lost)
        buffer_printf(&line, ", %zu unreachable", p->lost);
    buffer_printf(&line, ", %s", counted(p->standing_faults + p->verdict_faults, "fault").text);
    add_time_left(&line, forecast_left_ms(&p->forecast, settings, p->now_ms));
    draw(p, line.data, line.length);
    buffer_free(&line);
}

/* Takes over `line`. */
static void say(struct progress *progress, char *line)
{
    char *safe = text_printable(line);

    draw(progress, "", 0);
    fprintf(stderr, "%s\n", safe);
    free(safe);
    free(line);
}

void progress_start(struct progress *progress, int campaign, const struct roster *roster)
{
    *progress = (struct progress){.roster = roster, .lines_left = LINES_PER_ROUND};
    say(progress, xasprintf("campaign %d: logging in to %s", campaign,
                            counted(roster->node_count, "node").text));
}

/* Takes over `line`. */
static void show_detail(struct progress *progress, char *line)
{
    if (progress->lines_left)
        say(progress, xasprintf("  %s", --progress->lines_left ? line : "(more in the report)"));
    free(line);
}

static void show_round(struct progress *progress, const struct actions *actions, size_t first)
{
    const struct pair_record *pair = &actions->records[first].pair;
    size_t pairs = 0, retests = 0;

    for (const struct record *at = &actions->records[first];
         at < actions->records + actions->record_count; at++) {
        if (at->kind != RECORD_PAIR || at->pair.round != pair->round)
            continue;
        pairs++;
        retests += at->pair.retest;
    }
    if (progress->round == 0)
        say(progress,
            xasprintf("reached %zu of %zu", progress->reached, progress->roster->node_count));
    say(progress, xasprintf("round %d: %s %s", pair->round,
                            retests * 2 > pairs ? "following up with" : "testing",
                            counted(pairs, "pair").text));
    progress->round = pair->round;
    progress->lines_left = LINES_PER_ROUND;
    forecast_start_round(&progress->forecast, pair->pair, pairs);
}

static void show_pair_end(struct progress *progress, const struct pair_record *pair)
{
    const struct roster_node *nodes = progress->roster->nodes;

    forecast_end_pair(&progress->forecast, pair->pair, pair->status == PAIR_PASS, progress->now_ms);
    if (pair->reason && !(progress->sends_nothing && pair->status == PAIR_SKIPPED))
        show_detail(progress, xasprintf("%s and %s: %s: %s", nodes[pair->a].id, nodes[pair->b].id,
                                        pair_status_names[pair->status], pair->reason));
}

static void show_finding(struct progress *progress, const struct finding *finding)
{
    progress->standing_faults += finding->severity == SEVERITY_FAULT;
    if (finding->kind != FINDING_UNREACHABLE)
        return;
    progress->lost++;
    show_detail(progress,
                xasprintf("%s: %s", progress->roster->nodes[finding->node].id, finding->message));
}

void progress_show(struct progress *progress, const struct actions *actions)
{
    for (size_t i = 0; i < actions->record_count; i++) {
        const struct record *record = &actions->records[i];

        if (record->kind == RECORD_NODE)
            progress->reached++;
        else if (record->kind == RECORD_PAIR && record->pair.round != progress->round)
            show_round(progress, actions, i);
        else if (record->kind == RECORD_ATTEMPT)
            forecast_start_pair(&progress->forecast, record->attempt.pair, progress->now_ms);
        else if (record->kind == RECORD_PAIR_END)
            show_pair_end(progress, &record->pair);
        else if (record->kind == RECORD_FINDING)
            show_finding(progress, record->finding);
        else if (record->kind == RECORD_VERDICTS)
            progress->verdict_faults = 0;
        else if (record->kind == RECORD_VERDICT)
            progress->verdict_faults += record->finding->severity == SEVERITY_FAULT;
    }
}

/* As for a passphrase. Line editors turn the echo off too, but also the line mode. */
static bool someone_prompts(void)
{
    struct termios modes;

    return tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & (ECHO | ICANON)) == ICANON;
}

void progress_tick(struct progress *progress, const struct settings *settings, int64_t now_ms)
{
    progress->now_ms = now_ms;
    progress->sends_nothing = !settings_want_any(settings, checks_of_pairs());
    if (!someone_prompts())
        draw_state(progress, settings);
}

void progress_stop(struct progress *progress)
{
    draw(progress, "", 0);
    free(progress->forecast.started_ms);
    progress->forecast = (struct forecast){0};
}
