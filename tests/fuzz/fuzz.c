#include "tests/fuzz/fuzz.h"
#include "common/json_print.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

const char *fuzz_file(const uint8_t *data, size_t size)
{
    static char path[32];
    static int fd = -1;

    if (fd < 0)
        fd = memfd_create("input", MFD_CLOEXEC);
    if (ftruncate(fd, 0) < 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

char *fuzz_text(const uint8_t *data, size_t size)
{
    return text_valid_utf8((const char *)data, size);
}

void fuzz_assert_sendable(const struct schema *schema, void *value)
{
    struct buffer text = {0};
    struct json_cursor cursor;
    struct error err;

    schema_print(schema, value, &text);
    schema_free(schema, value);
    cursor = (struct json_cursor){text.data, text.data + text.length};
    if (schema_read(schema, &cursor, value, &err) < 0) {
        fprintf(stderr, "cannot be decoded: %s\n", err.text);
        abort();
    }
    schema_free(schema, value);
    buffer_free(&text);
}
