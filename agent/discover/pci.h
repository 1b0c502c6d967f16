/* PCI IDs, and addresses as sysfs writes them: "0000:0c:00.0". */
#pragma once

#include "agent/os/sysfs.h"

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
