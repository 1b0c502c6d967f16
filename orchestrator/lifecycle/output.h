/* What a command gives back: its exit status, messages, standard output and report files. */
#pragma once

#include "options/table.h"

enum exit_status {
    EXIT_PASS = 0,
    EXIT_FAIL = 1,
    EXIT_USAGE = 2,
    EXIT_INCOMPLETE = 3,
    EXIT_SIGNAL = 128, /* plus its number */
};

/* Writes a line to standard error. Nothing in it can steer the terminal. */
void output_say(const char *format, ...) PRINTF_LIKE(1, 2);

/* Says the error, and returns `status`. */
int command_fail(enum exit_status status, const struct error *err);

/* What happens once the reader of standard output has gone, as `head` does. */
enum without_reader {
    WITHOUT_READER_END,   /* by SIGPIPE, as other programs do */
    WITHOUT_READER_GO_ON, /* the rest is dropped, and the exit status says what the command did */
    WITHOUT_READER_FAIL,  /* the write fails, so a campaign whose report is lost does not exit 0 */
};

/* Replaces `stdout` with a stream that does so. Call it once, before anything is written. */
void output_start(enum without_reader rule);

/* Refuses what cannot be written, before a campaign starts. */
int output_check(const struct options *options, struct error *err);

/* Refuses an --output that would replace the input at `path`, which may be NULL. */
int output_check_spares(const struct options *options, const char *what, const char *path,
                        struct error *err);

/* Writes each --output, whole or not at all, and then standard output. */
int output_write_reports(struct db *db, int campaign, const struct options *options,
                         struct error *err);
