#pragma once

#include <libssh2.h>

#include "transport/settings.h"

/* Keeps a session to what ssh would allow. False where libssh2 has none of one kind. */
bool algorithms_choose(LIBSSH2_SESSION *session, const struct settings *settings,
                       const char *host_key_algorithms);
