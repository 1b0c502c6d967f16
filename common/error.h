/* The one way to fail: return -1 and leave words for a person in a struct error. */
#pragma once

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

struct error {
    char text[1024];
};

/* Each returns -1, so that `return error_set(err, ...)` fails the caller. Long text is cut. */
int error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sets "FORMAT: what `errnum` means". */
int error_errno(struct error *err, int errnum, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts "FORMAT: " before the text that `err` holds. */
int error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
