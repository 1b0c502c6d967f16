/* The PCI tree: its addresses as sysfs writes them ("0000:0c:00.0"), its links and its devices. */
#pragma once

#include "agent/discover/discovery.h"

/* Gives each HCA the PCIe links on its way to the host. */
void pcie_links_read(struct discovery *discovery);

/* Lists the GPUs, and the cards that have no RDMA device. */
void pci_scan(struct discovery *discovery);

/* Whether all of `text` is one, domain included. NULL is not. */
bool pci_address_is_valid(const char *text);

/* Cuts a path of sysfs after its last PCI address and returns that, or NULL if it has none. */
const char *pci_cut_path(char *path);

/* The bridges from the root complex down to a function, and then itself. The caller frees them. */
struct strings pci_chain(const char *sysfs, const char *address);

/* The lanes in a file of a function, or UNKNOWN. A virtual function reports 0 or 255. */
int pci_read_width(struct folder function, const char *path);

/* A guest sees no `physfn`, so there only the ID tells. NVIDIA's are known. */
bool pci_is_virtual_function_id(int vendor, int device);
