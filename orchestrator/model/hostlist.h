#pragma once

#include "protocol/text.h"

/*
 * Folds names as pdsh and Slurm read them: "gpu[01-02,04],login". The list is sorted in place and
 * repeats count once. With a `width` other than 0, what does not fit in about so many characters is
 * counted instead: "gpu[01-02] and 7 more". The caller frees the result.
 */
char *hostlist_fold(struct strings *names, size_t width);
