#include "tests/fuzz/fuzz.h"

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
    json_t *json = schema_encode(schema, value);
    struct error err;

    schema_free(schema, value);
    if (schema_decode(schema, json, value, &err) < 0) {
        fprintf(stderr, "cannot be decoded: %s\n", err.text);
        abort();
    }
    schema_free(schema, value);
    json_decref(json);
}
