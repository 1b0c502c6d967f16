/*
 * Sets the agent's output apart from that of other processes. What a login's rc file starts in the
 * background shares the agent's standard output, and may write between any two of its writes.
 */
#pragma once

#include "common/text.h"

/* Where this is set, the agent writes frames, from its greeting on. */
#define FRAMES_VARIABLE "RAILCHECK_FRAMES"

enum {
    FRAME_BYTES_MAX = 4096 /* PIPE_BUF, up to which a write is never split */
};

/* Turns the bytes into frames, of which all but the last have FRAME_BYTES_MAX bytes. */
void frames_encode(struct buffer *bytes);

/* Zero it to start. */
struct frame_reader {
    size_t header_read, content_left;
};

struct frame_piece {
    const char *bytes;
    size_t length; /* may be 0 */
    bool framed;
};

/* Takes the next piece off the front of the bytes, of which there is at least one. */
struct frame_piece frames_take(struct frame_reader *reader, const char **bytes, size_t *length);
