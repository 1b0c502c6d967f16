/* Carries a link through a non-blocking libssh2 session with one channel. */
#pragma once

#include "transport/link.h"

extern const struct carrier_ops libssh2_carrier, libssh2_carrier_through_jump_host;
