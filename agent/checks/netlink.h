/* What the IP checks ask the kernel over netlink. None of it needs a privilege. */
#pragma once

#include "agent/checks/ip_path.h"

/* The index of the interface by which a packet leaves that is bound to none; 0 if unknown. */
unsigned netlink_route(const union ip_address *from, const union ip_address *to);

/* 1 if the RDMA connection manager listens at that port of the HCA, else 0. Linux 4.17 on. */
int netlink_cm_listens(const char *hca, int port, struct error *err);
