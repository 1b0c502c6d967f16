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
    (void)handle;
    *buffer = uv_buf_init(xreallocarray(NULL, suggested, 1), (unsigned)suggested);
}

static void on_written(uv_write_t *request, int status)
{
    (void)status;
    free(request);
}

void stream_write(uv_stream_t *stream, const char *bytes, size_t length)
{
    struct pending_write *pending = xcalloc(1, sizeof *pending + length);
    uv_buf_t buffer = {.base = pending->bytes, .len = length};

    memcpy(pending->bytes, bytes, length);
    if (uv_write(&pending->request, stream, &buffer, 1, on_written) < 0)
        free(pending);
}
