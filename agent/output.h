/* The stream to the orchestrator. Any thread may send, and lines never mix. */
#pragma once

#include "protocol/message.h"

/* Takes standard output for the stream. What else is printed there goes to standard error. */
int output_open(struct error *err);

int output_send_line(const char *line, struct error *err);

/* Call it for each request that has arrived. */
void output_owe_reply(void);

/* Once a send has failed, all later ones fail too. */
int output_reply(const struct message *reply, struct error *err);

/* Call it every TICK_MS. It sends the lines of the log that wait, or a heartbeat if one is due. */
int output_tick(struct error *err);

/* From now on, the log also goes to this file. Call it from the thread that answers requests. */
void output_copy_log(int fd);

/* Adds a line to the log that the orchestrator keeps. It goes out with the next reply or tick. */
void agent_log(const char *format, ...) PRINTF_LIKE(1, 2);
