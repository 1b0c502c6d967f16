/* A program file in 64-bit, little-endian ELF. Any other file is left alone. */
#pragma once

#include "common/text.h"

/* What `uname -m` prints where the program runs, or NULL if that is not known. */
const char *elf_machine(const struct buffer *file);

/* Cuts off what is never loaded: symbols and debugging data, most of an agent's bytes. */
void elf_strip(struct buffer *file);
