/* What a ticket needs: DMI's serial number of the node, and the vital product data of its cards. */
#include <stdlib.h>
#include <string.h>

#include "agent/discover/details.h"
#include "agent/discover/pci.h"

/* VPD is a run of resources, and the read-only one a run of keywords. Both have heads of 3. */
enum {
    HEAD_BYTES = 3,
    TAG_LARGE = 0x80,
    TAG_READ_ONLY = 0x90,
};

/* What makers leave in a field that they did not fill in. */
static const char *const placeholders[] = {"",
                                           "0",
                                           "N/A",
                                           "None",
                                           "0123456789",
                                           "Default string",
                                           "Not Specified",
                                           "System Serial Number",
                                           "To Be Filled By O.E.M.",
                                           "To be filled by O.E.M.",
                                           NULL};

static char *clean(const void *bytes, size_t length)
{
    char *raw = xstrndup(bytes, length);
    const char *trimmed = text_trim(raw);
    char *text = names_find(placeholders, trimmed) < 0 ? text_printable(trimmed) : NULL;

    free(raw);
    return text;
}

static char *find_keyword(const uint8_t *bytes, size_t length, const char *keyword)
{
    for (size_t at = 0; at + HEAD_BYTES <= length; at += HEAD_BYTES + (size_t)bytes[at + 2])
        if (memcmp(bytes + at, keyword, 2) == 0 && at + HEAD_BYTES + bytes[at + 2] <= length)
            return clean(bytes + at + HEAD_BYTES, bytes[at + 2]);
    return NULL;
}

static char *read_vpd(const struct buffer *vpd, const char *keyword)
{
    const uint8_t *bytes = (const uint8_t *)vpd->data;

    for (size_t at = 0, size; at + HEAD_BYTES <= vpd->length && bytes[at] & TAG_LARGE;
         at += HEAD_BYTES + size) {
        size_t left = vpd->length - at - HEAD_BYTES;

        size = bytes[at + 1] + 256u * bytes[at + 2];
        if (bytes[at] == TAG_READ_ONLY)
            return find_keyword(bytes + at + HEAD_BYTES, size < left ? size : left, keyword);
    }
    return NULL;
}

/* The card hands out its VPD four bytes at a time, and all its functions have the same. */
static const char *first_function(const struct node_facts *node, const struct hca_facts *hca)
{
    for (const struct hca_facts *other = node->hcas; other < hca; other++)
        if (pci_same_card(other->pci, hca->pci) && !other->virtual_function &&
            text_equal(other->system_guid, hca->system_guid))
            return other->pci;
    return hca->pci;
}

static void read_card(const struct details *details, struct hca_facts *hca)
{
    const struct buffer *vpd =
        guarded_read(details, 1, "bus/pci/devices/%s/vpd", first_function(details->node, hca));

    free(hca->serial);
    free(hca->part_number);
    hca->serial = read_vpd(vpd, "SN");
    hca->part_number = read_vpd(vpd, "PN");
}

void serials_read(const struct details *details)
{
    const struct buffer *dmi = guarded_read(details, 1, "class/dmi/id/product_serial");
    struct node_facts *node = details->node;

    free(node->serial);
    node->serial = clean(buffer_text(dmi), dmi->length);
    for (size_t i = 0; i < node->hca_count; i++)
        if (node->hcas[i].pci && !node->hcas[i].virtual_function)
            read_card(details, &node->hcas[i]);
}
