/* Allocation that cannot fail: without memory the process says so and exits. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "common/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Just past the last item. An empty list may be NULL, to which C11 lets nothing be added. */
#define END_OF(items, count) ((count) ? (items) + (count) : (items))
#define NEVER_NULL __attribute__((returns_nonnull))

/* Returns what a library's allocating call gave, unless that is NULL. */
void *alloc_checked(void *memory) NEVER_NULL;

/* For where a library reports that it has none. */
_Noreturn void out_of_memory(void);

void *xmalloc(size_t size) NEVER_NULL;
void *xrealloc(void *old, size_t size) NEVER_NULL;
void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xreallocarray(void *old, size_t count, size_t size) NEVER_NULL;

/* NULL gives NULL. */
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t length) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;
char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0) NEVER_NULL;

/* Returns `items` with room for one more, which is zeroed. Use it through APPEND. */
void *array_grow(void *items, size_t count, size_t size) NEVER_NULL;

/*
 * Adds a zeroed element to an array and gives a pointer to it. The array must start as NULL and
 * grow only this way, since its capacity is worked out from its count. It may shrink.
 */
#define APPEND(items, count)                                                                       \
    ((items) = array_grow((items), (count), sizeof(__typeof__(*(items)))), &(items)[(count)++])

/* qsort that accepts the NULL of an empty array. */
void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
