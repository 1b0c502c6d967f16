/* A sysfs tree for one test, laid out as the kernel does: devices/, and links to it in class/. */
#pragma once

#include "agent/discover/counters.h"
#include "agent/discover/discover.h"
#include "tests/unit/unit.h"

#define TREE_TEST(test) cmocka_unit_test_setup_teardown(test, tree_setup, tree_teardown)

/* The folder that stands for /sys, and what the last tree_discover found in it. */
extern char *tree_root;
extern struct node_facts node;

int tree_setup(void **state);
int tree_teardown(void **state);

/* Paths start at the root, and the folders on the way are made. A file gets a newline. */
void tree_file(const char *content, const char *format, ...) PRINTF_LIKE(2, 3);
void tree_folder(const char *format, ...) PRINTF_LIKE(1, 2);
void tree_link(const char *target, const char *format, ...) PRINTF_LIKE(2, 3);
void tree_remove(const char *format, ...) PRINTF_LIKE(1, 2);
/* Puts a folder in a file's place, so that reading it fails as a sysfs attribute's can. */
void tree_unreadable(const char *format, ...) PRINTF_LIKE(1, 2);

struct function_spec {
    const char *bridges; /* the path above it; "pci0000:00" if NULL */
    int vendor, device, class;
    int numa;
};

#define CONNECTX_6 ((struct function_spec){.vendor = 0x15b3, .device = 0x101b, .class = 0x020700})
#define CONNECTX_7 ((struct function_spec){.vendor = 0x15b3, .device = 0x1021, .class = 0x020700})

void tree_function(const char *pci, struct function_spec spec);
/* `pci` is NULL for a device of software. */
void tree_hca(const char *name, const char *pci);
/* An active port of 200 Gb/s. */
void tree_port(const char *hca, int port, const char *link_layer);
void tree_infiniband_port(const char *hca, int port, const char *guid);
/* `address` is IPv4 or IPv6; NULL makes an empty slot. `type` is as sysfs gives it. */
void tree_gid(const char *hca, int port, int index, const char *address, const char *type,
              const char *netdev);
void tree_ethernet(const char *name, const char *pci);
void tree_ipoib(const char *name, const char *pci, const char *guid);
void tree_stack(const char *upper, const char *lower);
/* A function with one HCA, one RoCE port and one interface, which has only its default GID. */
void tree_roce_card(const char *hca, const char *pci, const char *netdev);

/* What sysfs does not hold. */
void tree_address(const char *netdev, const char *address, int prefix_bits);
void tree_route(const char *netdev, bool ipv6, uint32_t metric);

/* The rest of that; tree_teardown frees it. */
struct host *tree_host(void);

void tree_discover(void);

/* Each fails the test where discovery did not find it. */
const struct hca_facts *found_hca(const char *name);
const struct port_facts *found_port(const char *hca, int port);
const struct netdev_facts *found_netdev(const char *name);

void assert_text(const char *text, const char *expected);
/* `expected` is joined by spaces. */
void assert_strings(const struct strings *list, const char *expected);
void assert_attached(const char *netdev, enum netdev_kind kind, const char *hca, int port);
