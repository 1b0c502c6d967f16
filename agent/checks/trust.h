#pragma once

#include "common/error.h"

/*
 * Whether the program at an absolute path may be handed to sudo. It comes from the login's PATH,
 * which sudo's secure_path is there to keep out, so no other user may be able to change it or the
 * way to it. An agent that is root needs no sudo, and runs what root's PATH gives.
 */
int trust_check_program(const char *path, struct error *err);
