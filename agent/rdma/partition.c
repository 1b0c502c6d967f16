#include "agent/rdma/partition.h"

#include <endian.h>

enum {
    FULL_MEMBER = 0x8000,
    NUMBER_MASK = 0x7fff,
    KEYS_NAMED_MAX = 8,
};

static bool is_full(int key)
{
    return key & FULL_MEMBER;
}

static bool same_partition(int a, int b)
{
    return (a & NUMBER_MASK) == (b & NUMBER_MASK);
}

int partitions_read(const struct verbs *verbs, struct ibv_context *context, int port,
                    int table_length, int wanted, struct partitions *out, struct error *err)
{
    bool has_full = false;

    *out = (struct partitions){0};
    for (int index = 0; index < table_length && out->count < RDMA_PKEYS_MAX; index++) {
        __be16 raw;
        int status = verbs->query_pkey(context, (uint8_t)port, index, &raw);
        uint16_t key;

        if (status)
            return error_errno(err, verbs_errno(status), "cannot read the partition table");
        key = be16toh(raw);
        /* Each entry is a file to read, and most of a table is empty. */
        if (has_full && (wanted != UNKNOWN || !(key & NUMBER_MASK)))
            break;
        if (!(key & NUMBER_MASK) || (wanted != UNKNOWN && !same_partition(key, wanted)))
            continue;
        if (is_full(key) && !has_full)
            out->chosen = out->count;
        has_full |= is_full(key);
        out->entries[out->count++] = (struct partition){key, (uint16_t)index};
    }
    if (wanted == UNKNOWN || has_full)
        return 0;
    return error_set(err, "the port is %s member of partition 0x%04x; check the subnet manager",
                     out->count ? "only a limited" : "not a", (unsigned)wanted | FULL_MEMBER);
}

void partitions_offer(const struct partitions *own, struct rdma_endpoint *out)
{
    for (size_t i = 0; i < own->count; i++)
        APPEND(out->pkeys, out->pkey_count)->key = own->entries[i].key;
}

static void name_keys(const struct rdma_endpoint *end, struct buffer *out)
{
    for (size_t i = 0; i < end->pkey_count && i < KEYS_NAMED_MAX; i++)
        buffer_printf(out, "%s0x%04x%s", i ? ", " : "", (unsigned)end->pkeys[i].key,
                      is_full(end->pkeys[i].key) ? "" : " (limited)");
    if (end->pkey_count > KEYS_NAMED_MAX)
        buffer_printf(out, " and more");
}

static int refuse(const struct partitions *own, const struct rdma_endpoint *peer, struct error *err)
{
    struct buffer ours = {0}, theirs = {0};
    struct rdma_endpoint offer = {0};

    partitions_offer(own, &offer);
    name_keys(&offer, &ours);
    name_keys(peer, &theirs);
    error_set(err,
              "the ports share no partition of which either is a full member: this one has %s, and "
              "the peer has %s; check the subnet manager's partitions",
              buffer_text(&ours), buffer_text(&theirs));
    buffer_free(&ours);
    buffer_free(&theirs);
    schema_free(&rdma_endpoint_schema, &offer);
    return -1;
}

int partitions_agree(struct partitions *own, const struct rdma_endpoint *peer, bool leads,
                     struct error *err)
{
    size_t leading_count = leads ? own->count : peer->pkey_count;
    size_t other_count = leads ? peer->pkey_count : own->count;
    int most_full = 0;

    if (own->count == 0 || peer->pkey_count == 0)
        return 0;
    for (size_t i = 0; i < leading_count; i++) {
        for (size_t j = 0; j < other_count; j++) {
            size_t at = leads ? i : j;
            int key = own->entries[at].key, peer_key = peer->pkeys[leads ? j : i].key;
            int full = is_full(key) + is_full(peer_key);

            if (same_partition(key, peer_key) && full > most_full) {
                most_full = full;
                own->chosen = at;
                own->peer_key = (uint16_t)peer_key;
            }
        }
    }
    return most_full ? 0 : refuse(own, peer, err);
}

int partitions_mention(const struct partitions *own, struct error *err)
{
    struct error first = *err;

    if (!own->peer_key)
        return -1;
    return error_set(err, "%s (the partition keys in use are 0x%04x here and 0x%04x at the peer)",
                     first.text, own->entries[own->chosen].key, own->peer_key);
}
