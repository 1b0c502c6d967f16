/* The interfaces: their state, and how they are stacked. */
#pragma once

#include "agent/discover/discovery.h"
#include "agent/os/sysfs.h"

/* Lists the interfaces, as yet without their HCAs. */
void netdevs_read(struct discovery *discovery);

/* How interfaces are stacked: a VLAN on its parent, a bond or bridge on its members. */

/* Adds `name` and all that is under it to `stack`. `root` stands for /sys. */
void netdev_stack(struct folder root, const char *name, struct strings *stack);

/*
 * The interfaces whose cables carry an Ethernet port's traffic: one, or the members of a RoCE LAG.
 * `netdev` is any interface on the port. The caller frees them.
 */
struct strings netdev_links_of_hca(struct folder root, const char *netdev, const char *hca);
