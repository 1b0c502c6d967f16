/* What one step of a campaign hands to the runner. */
#pragma once

#include "campaign/job/job.h"
#include "model/arena.h"

/*
 * Store the records, then start the jobs. The records are valid as long as the event is, until the
 * next step; a job until its EVENT_JOB_DONE. RECORD_END is the last of all.
 */
struct actions {
    struct record *records;
    size_t record_count;
    const struct job **jobs;
    size_t job_count;
};

struct output {
    struct actions actions;
    struct arena *arena;  /* for what the records of this step point to */
    struct strings notes; /* of the whole campaign */
    bool closing;         /* what the campaign did not prove is said last, and must find room */
};

struct output *output_create(void);
void output_destroy(struct output *out);

/* Begins a step. */
void output_clear(struct output *out);

void output_record(struct output *out, struct record record);
void output_job(struct output *out, const struct job *job);

/* A note is recorded once. Past a limit, one last note says that others were left out. */
void output_note(struct output *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* The same for one of which there may be many, and which leaves the closing notes their room. */
void output_minor_note(struct output *out, const char *note);
