#include "agent/discover/pci.h"

#include <fnmatch.h>
#include <string.h>

#define HEX "[0123456789abcdef]"

bool pci_address_is_valid(const char *text)
{
    /* Domains behind Intel's VMD have five digits. */
    size_t domain = text ? strspn(text, "0123456789abcdef") : 0;

    return domain >= 4 && domain <= 8 &&
           fnmatch(":" HEX HEX ":[01]" HEX ".[01234567]", text + domain, 0) == 0;
}

bool pci_same_card(const char *a, const char *b)
{
    return a && b && strncmp(a, b, strcspn(a, ".") + 1) == 0;
}

const char *pci_cut_path(char *path)
{
    for (char *slash; path && (slash = strrchr(path, '/')); *slash = '\0')
        if (pci_address_is_valid(slash + 1))
            return slash + 1;
    return NULL;
}
