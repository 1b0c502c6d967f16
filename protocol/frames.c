#include "protocol/frames.h"

#include <string.h>
#include <sys/param.h>

/* A frame is this mark, the length of its content in two bytes, high first, and the content. */
static const char mark[] = {'\0', '\377', 'R', 'C'};

enum {
    HEADER_BYTES = sizeof mark + 2
};

void frames_encode(struct buffer *bytes)
{
    struct buffer frames = {0};

    for (size_t at = 0, part; at < bytes->length; at += part) {
        part = MIN(bytes->length - at, FRAME_BYTES_MAX - HEADER_BYTES);
        buffer_add(&frames, mark, sizeof mark);
        buffer_add(&frames, (unsigned char[]){(unsigned char)(part >> 8), (unsigned char)part}, 2);
        buffer_add(&frames, bytes->data + at, part);
    }
    buffer_free(bytes);
    *bytes = frames;
}

struct frame_piece frames_take(struct frame_reader *reader, const char **bytes, size_t *length)
{
    struct frame_piece piece = {*bytes, 0, reader->header_read == HEADER_BYTES};
    size_t used = 1;

    if (piece.framed) {
        used = piece.length = MIN(*length, reader->content_left);
        reader->content_left -= used;
        reader->header_read = reader->content_left ? HEADER_BYTES : 0;
    } else if (reader->header_read >= sizeof mark) {
        reader->content_left = reader->content_left << 8 | (unsigned char)**bytes;
        reader->header_read++;
    } else if (**bytes == mark[reader->header_read]) {
        reader->header_read++;
    } else if (reader->header_read) { /* It only began like the mark. */
        piece = (struct frame_piece){mark, reader->header_read};
        used = reader->header_read = 0;
    } else {
        used = piece.length = strnlen(*bytes, *length);
    }
    *bytes += used;
    *length -= used;
    return piece;
}
