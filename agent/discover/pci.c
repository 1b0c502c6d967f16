#include "agent/discover/pci.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/facts.h"

#define HEX "[0123456789abcdef]"

bool pci_address_is_valid(const char *text)
{
    /* Domains behind Intel's VMD have five digits. */
    size_t domain = text ? strspn(text, "0123456789abcdef") : 0;

    return domain >= 4 && domain <= 8 &&
           fnmatch(":" HEX HEX ":[01]" HEX ".[01234567]", text + domain, 0) == 0;
}

const char *pci_cut_path(char *path)
{
    for (char *slash; path && (slash = strrchr(path, '/')); *slash = '\0')
        if (pci_address_is_valid(slash + 1))
            return slash + 1;
    return NULL;
}

struct strings pci_chain(const char *sysfs, const char *address)
{
    char *path = address ? sysfs_resolve(sysfs, "bus/pci/devices/%s", address) : NULL;
    struct strings chain = {0};

    for (char *rest = path, *name; (name = strsep(&rest, "/"));)
        if (pci_address_is_valid(name))
            strings_add(&chain, name);
    free(path);
    return chain;
}

int pci_read_width(struct folder function, const char *path)
{
    int lanes = sysfs_int(function, path);

    return lanes >= 1 && lanes <= 32 ? lanes : UNKNOWN;
}

bool pci_is_virtual_function_id(int vendor, int device)
{
    static const int ids[] = {0x1004, 0x1012, 0x1014, 0x1016, 0x1018,
                              0x101a, 0x101c, 0x101e, 0xa2d3};

    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (vendor == PCI_VENDOR_MELLANOX && device == ids[i])
            return true;
    return false;
}
