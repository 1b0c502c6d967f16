/* Room for temporary files, on a node whose /tmp may be full or read-only. */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* The first of the usual folders in which files of so many bytes in all can be written. */
int scratch_find(uint64_t bytes, const char **out, struct error *err);

/* A new, empty and private folder. The caller removes it and frees `out`. */
int scratch_make_folder(char **out, struct error *err);
