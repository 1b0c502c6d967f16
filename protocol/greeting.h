/*
 * The agent's first line. It is plain text, so that it can be found among whatever a login prints,
 * and it holds the checksum of the agent's own file, so that it also proves the upload.
 */
#pragma once

#include <stddef.h>

#define GREETING_PREFIX "railcheck-agent ready "

/* The line, without its newline, of an agent whose file holds these bytes. The caller frees it. */
char *greeting_for(const void *program, size_t length);
