/* --via auto, libssh2 and ssh: finds the settings of each login, and chooses its carrier. */
#pragma once

#include "transport/options.h"

extern const struct access_method ssh_method;
