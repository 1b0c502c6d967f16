/* A provider's reply, read as a node and as a VNIC. */
#include "provision/reply.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *reply = json_loadb((const char *)data, size, JSON_REJECT_DUPLICATES, NULL);
    struct roster_node node = {.id = xstrdup(reply_id(reply))};
    struct error err;
    struct vnic vnic;

    reply_fill_node(reply, &node);
    assert(node.provision_error || (node.host && *node.host != '-'));
    roster_node_free(&node);
    if (reply_read_vnic(reply, &vnic, &err) == 0)
        fuzz_assert_sendable(&vnic_schema, &vnic);
    json_decref(reply);
    return 0;
}
