/* The stream to the orchestrator. Any thread may send, and lines never mix. */
#pragma once

#include "protocol/message.h"

/* Takes standard output for the stream. What else is printed there goes to standard error. */
int output_open(struct error *err);

int output_send_line(const char *line, struct error *err);

/* Once a send has failed, all later ones fail too. */
int output_send(const struct message *message, struct error *err);

/* From now on, the log also goes to this file. Call it from the thread that answers requests. */
void output_copy_log(int fd);

/* Adds a line to the log that the orchestrator keeps as evidence. */
void agent_log(const char *format, ...) PRINTF_LIKE(1, 2);
