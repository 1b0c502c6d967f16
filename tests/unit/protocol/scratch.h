/* A folder of its own for each test, and assertions on text. */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/text.h"
#include "tests/unit/unit.h"

/* A setup: the test runs in a new folder, whose path is its state. */
static inline int scratch_enter(void **state)
{
    char pattern[] = "/tmp/railcheck-unit.XXXXXX";

    if (!mkdtemp(pattern) || chdir(pattern) < 0)
        return -1;
    *state = getcwd(NULL, 0);
    return 0;
}

static inline int scratch_remove(const char *path, const struct stat *about, int kind,
                                 struct FTW *at)
{
    (void)about, (void)kind, (void)at;
    return remove(path);
}

static inline int scratch_leave(void **state)
{
    int status = chdir("/") < 0 ? -1 : nftw(*state, scratch_remove, 8, FTW_DEPTH | FTW_PHYS);

    free(*state);
    return status;
}

static inline void scratch_write_bytes(const char *path, const void *bytes, size_t length)
{
    FILE *file = fopen(path, "w");

    if (!file)
        abort();
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

static inline void scratch_write(const char *path, const char *text)
{
    scratch_write_bytes(path, text, strlen(text));
}

/* Frees `got`. */
static inline void assert_taken(char *got, const char *wanted)
{
    assert_string_equal(got, wanted);
    free(got);
}

/* The caller frees the result. */
static inline char *repeated(const char *text, size_t times)
{
    struct buffer all = {0};

    while (times--)
        buffer_add(&all, text, strlen(text));
    return buffer_take(&all);
}
