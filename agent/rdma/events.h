/*
 * The asynchronous events of an endpoint's device. They are all that the end which only serves
 * requests learns of a failure, and tell a port's or a device's failure from the path's.
 */
#pragma once

#include "agent/rdma/endpoint.h"

/*
 * What has gone wrong with the endpoint's device, port or queues since the last call, in words; or
 * NULL. It never waits. The caller frees the result.
 */
char *events_take(const struct endpoint *endpoint);
