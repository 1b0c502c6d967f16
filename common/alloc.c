#include "common/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    EXIT_OUT_OF_MEMORY = 3 /* that of a command that could not finish */
};

/* It allocates nothing, and flushes nothing: half a result must not look like a whole one. */
void out_of_memory(void)
{
    struct rlimit limit;
    char text[96] = "railcheck: out of memory\n";

    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        snprintf(text, sizeof text, "railcheck: out of memory (ulimit -v is %llu)\n",
                 (unsigned long long)limit.rlim_cur >> 10);
    fputs(text, stderr);
    _Exit(EXIT_OUT_OF_MEMORY);
}

void *alloc_checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *xmalloc(size_t size)
{
    return alloc_checked(malloc(size ? size : 1));
}

void *xrealloc(void *old, size_t size)
{
    return xreallocarray(old, size, 1);
}

void *xcalloc(size_t count, size_t size)
{
    return alloc_checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    return alloc_checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return text ? alloc_checked(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t length)
{
    return alloc_checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list args)
{
    char *text;

    return alloc_checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    text = xvasprintf(format, args);
    va_end(args);
    return text;
}

void *array_grow(void *items, size_t count, size_t size)
{
    /* The capacity is a power of two, so only then can the array be full. */
    if ((count & (count - 1)) == 0)
        items = xreallocarray(items, count ? count * 2 : 1, size);
    memset((char *)items + count * size, 0, size);
    return items;
}

void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}
