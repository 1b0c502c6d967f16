/* What is kept of a leg's failures. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "campaign/evidence.h"
#include "campaign/sitting.h"

static struct trial *open_trial(const struct campaign *c, struct end *const ends[2])
{
    struct trial *trial = xcalloc(1, sizeof *trial);

    *trial = (struct trial){.ends = {ends[0], ends[1]}, .round = c->round, .witness = UNKNOWN};
    for (int side = 0; side < 2; side++)
        if (ends[side]->standing == STANDING_CLEAR && ends[!side]->standing != STANDING_CLEAR &&
            ends[!side]->trial_count)
            trial->witness = side;
    for (const struct trial *t = end_last_trial_with(ends[0], ends[1]); t; t = t->earlier)
        trial->rematch |= !t->recovered && ends[0]->standing == STANDING_CLEAR &&
                          ends[1]->standing == STANDING_CLEAR;
    return trial;
}

static bool mentions(const char *line, const char *hca)
{
    size_t length = strcspn(hca, ":");

    for (const char *at = line; (at = memmem(at, strlen(at), hca, length)); at += length)
        if (!isalnum((unsigned char)at[length]))
            return true;
    return false;
}

/* The log's last line about this HCA, since other rails went on after it; else its last of all. */
static char *last_words(const struct strings *log, const char *hca)
{
    for (size_t i = log->count; hca && *hca && *hca != ':' && i > 0; i--)
        if (mentions(log->items[i - 1], hca))
            return xstrdup(log->items[i - 1]);
    return log->count ? xstrdup(log->items[log->count - 1]) : NULL;
}

void trials_add_failure(const struct sitting *s, struct leg *leg, const struct lane_sheet *sheet)
{
    const struct sample *worst = sheet->worst;
    struct trial *trial = leg->trial ? leg->trial : (leg->trial = open_trial(s->c, leg->ends));
    /* Short of wrong bytes, the best attempt says the most: worse ones may be chance. */
    bool says_more = trial->attempts++ == 0 || sheet->trouble == TROUBLE_CORRUPT ||
                     (sheet->trouble == TROUBLE_SLOW &&
                      (trial->trouble == TROUBLE_DEAD ||
                       (trial->trouble == TROUBLE_SLOW && worst->gbps > trial->gbps)));

    trial->congested = !sheet->own_failure && (trial->congested || trial->attempts == 1);
    for (enum test test = 0; test < TEST_COUNT; test++)
        trial->failures[test] = (uint8_t)(trial->failures[test] + (sheet->failed >> test & 1));
    trial->in_soak |= s->pair->job.soak_ms > 0;
    if (!says_more)
        return;
    trial->trouble = sheet->trouble;
    trial->load = s->load;
    trial->crowd = s->crowd;
    trial->test = worst->test;
    trial->from = worst->from;
    trial->one_way = sheet->passed[!worst->from] >> worst->test & 1;
    trial->gbps = worst->gbps;
    trial->gate_gbps = gates_highest_gbps(s->c, s->pair, s->result, worst);
    free(trial->error);
    trial->error = xstrdup(sheet->error);
    for (int side = 0; side < 2; side++) {
        free(trial->logs[side]);
        trial->logs[side] = last_words(&s->result->logs[side], end_label(s->c, leg->ends[side]));
    }
}
