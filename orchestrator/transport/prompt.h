/* Has ssh-add ask for a key's passphrase, which so never enters this process. */
#pragma once

#include <uv.h>

#include "common/error.h"

/* `failure` says why the key stays locked, or is NULL. The prompt is gone by then. */
typedef void prompt_done_fn(void *user, const char *failure);

struct prompt;

/* Asks on the terminal or through SSH_ASKPASS, and adds the key to the agent at `ssh_agent`. */
int prompt_start(uv_loop_t *loop, const char *key_path, const char *ssh_agent,
                 prompt_done_fn *on_done, void *user, struct prompt **out, struct error *err);

/* Ends the question, and calls back at once. Accepts NULL. */
void prompt_cancel(struct prompt *prompt);
