/* Reads and writes libuv's streams without keeping a buffer for each. */
#pragma once

#include <uv.h>

enum bytes_lifetime {
    BYTES_BORROWED, /* until the call returns */
    BYTES_LASTING,  /* as long as the transport, so that they need no copy */
};

/* For uv_read_start. All streams share one buffer, whose content lasts for the read callback. */
void stream_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer);

/* Queues what cannot go at once. A failure is dropped: the peer's end says more than EPIPE. */
void stream_write(uv_stream_t *stream, const char *bytes, size_t length,
                  enum bytes_lifetime lifetime);
