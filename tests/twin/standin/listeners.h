/*
 * The listeners of the RDMA connection manager. Each is a Unix socket in the shared folder, which
 * other nodes can connect to. Where NODE_FOLDER/rdma-cm exists, the RDMA netlink lists them and the
 * node's devices, and refuses all other requests.
 */
#pragma once

#include "tests/twin/standin/model.h"

/* Two numbers follow it: the RDMA port's index, and after a dash the listener's port. */
#define LISTENER_PREFIX SHARED_FOLDER "/events/cm-"
