#include "runner/progress.h"

#include <stdio.h>
#include <stdlib.h>

#include "model/figure.h"

enum {
    LINES_PER_ROUND = 8
};

void progress_start(struct progress *progress, int campaign, const struct roster *roster)
{
    *progress = (struct progress){.roster = roster, .lines_left = LINES_PER_ROUND};
    fprintf(stderr, "campaign %d: logging in to %s\n", campaign,
            counted(roster->node_count, "node").text);
}

/* Takes over `line`. */
static void show_detail(struct progress *progress, char *line)
{
    char *safe = text_printable(line);

    if (progress->lines_left)
        fprintf(stderr, "  %s\n", --progress->lines_left ? safe : "(more in the report)");
    free(safe);
    free(line);
}

static void show_round(struct progress *progress, const struct actions *actions, size_t first)
{
    const struct pair_record *pair = &actions->records[first].pair;
    size_t pairs = 0;

    for (size_t i = first; i < actions->record_count; i++)
        pairs += actions->records[i].kind == RECORD_PAIR &&
                 actions->records[i].pair.round == pair->round;
    if (progress->round == 0)
        fprintf(stderr, "reached %zu of %zu\n", progress->reached, progress->roster->node_count);
    fprintf(stderr, "round %d: %s %s\n", pair->round,
            pair->retest ? "following up with" : "testing", counted(pairs, "pair").text);
    progress->round = pair->round;
    progress->lines_left = LINES_PER_ROUND;
}

void progress_show(struct progress *progress, const struct actions *actions)
{
    const struct roster_node *nodes = progress->roster->nodes;

    for (size_t i = 0; i < actions->record_count; i++) {
        const struct record *record = &actions->records[i];

        if (record->kind == RECORD_NODE)
            progress->reached++;
        else if (record->kind == RECORD_PAIR && record->pair.round != progress->round)
            show_round(progress, actions, i);
        else if (record->kind == RECORD_PAIR_END && record->pair.reason)
            show_detail(progress,
                        xasprintf("%s and %s: %s: %s", nodes[record->pair.a].id,
                                  nodes[record->pair.b].id, pair_status_names[record->pair.status],
                                  record->pair.reason));
        else if (record->kind == RECORD_FINDING && record->finding->kind == FINDING_UNREACHABLE)
            show_detail(progress, xasprintf("%s: %s", nodes[record->finding->node].id,
                                            record->finding->message));
    }
}
