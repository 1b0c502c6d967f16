/* What the users of libuv's streams share. */
#pragma once

#include <uv.h>

/* For uv_read_start. The read callback frees `buffer->base`. */
void stream_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer);

/* Queues a copy of the bytes. A failure is dropped: the peer's end says more than a broken pipe. */
void stream_write(uv_stream_t *stream, const char *bytes, size_t length);
