/* For functions that stand before those of the C library. */
#pragma once

#include <dlfcn.h>

/* Declares `next` as the C library's own function of that name. */
#define FIND_NEXT(name)                                                                            \
    static __typeof__(name) *_Atomic next;                                                         \
    if (!next)                                                                                     \
    next = (__typeof__(name) *)dlsym(RTLD_NEXT, #name)
