/* The resource limits that the login gave the agent, and through it its programs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

/*
 * Raises the soft limits as far as is of use. Fails if so few files may be open that discovery
 * would miss devices. Call it before any thread is started.
 */
int limits_raise(struct error *err);

/*
 * If a limit explains a failure, returns `failure` with that limit's name and value before it,
 * which the caller frees; else NULL. A failure that is `local`, that is, of this node alone, is
 * explained by a limit whose error it gives, or that is too low for ordinary programs. Any other is
 * explained only by running out of files.
 */
char *limits_explain(const char *failure, bool local);

/* The limit on locked memory that is in force, or INT64_MAX. */
int64_t limits_memlock_bytes(void);
