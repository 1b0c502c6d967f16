#include "transport/stream.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

struct pending_write {
    uv_write_t request;
    char bytes[];
};

void stream_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    static char block[65536];

    (void)handle, (void)suggested;
    *buffer = uv_buf_init(block, sizeof block);
}

static void on_written(uv_write_t *request, int status)
{
    (void)status;
    free(request);
}

void stream_write(uv_stream_t *stream, const char *bytes, size_t length,
                  enum bytes_lifetime lifetime)
{
    uv_buf_t buffer = {.len = length};
    struct pending_write *pending;
    int sent;

    memcpy(&buffer.base, &bytes, sizeof bytes); /* libuv only reads them, but takes no const. */
    sent = uv_try_write(stream, &buffer, 1);
    if (sent > 0)
        buffer = uv_buf_init(buffer.base + sent, (unsigned)length - (unsigned)sent);
    if (buffer.len == 0)
        return;
    pending = xcalloc(1, sizeof *pending + (lifetime == BYTES_LASTING ? 0 : buffer.len));
    if (lifetime == BYTES_BORROWED)
        buffer.base = memcpy(pending->bytes, buffer.base, buffer.len);
    if (uv_write(&pending->request, stream, &buffer, 1, on_written) < 0)
        free(pending);
}
