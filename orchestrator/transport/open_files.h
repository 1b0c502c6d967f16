/* Shares out this process's open files, so that what runs short is a link and says why. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct open_files {
    size_t limit;
    size_t left; /* for carriers */
};

/* Returns how many names may be looked up at once. */
int open_files_init(struct open_files *files);

/* A limit under which carriers can hold `count` files. */
size_t open_files_limit_for(size_t count);

/* Whether they have run out in spite of the sharing: a parent may have left us many. */
bool open_files_are_out(void);
