/* What the fuzz targets share. Each fuzz_NAME.c starts from the files in seeds/NAME. */
#pragma once

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/schema.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file that holds the input, until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* The input as a program's output is passed on: valid UTF-8. The caller frees it. */
char *fuzz_text(const uint8_t *data, size_t size);

/* What an agent has read, the orchestrator must be able to decode. Frees the value. */
void fuzz_assert_sendable(const struct schema *schema, void *value);
