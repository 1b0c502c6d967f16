#include "agent/rdma/verbs.h"

#include <arpa/inet.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/os/library.h"

/* Plain dlsym may give the 1.0 functions, whose structs differ. */
#define SYMBOL(name, version, optional)                                                            \
    {"ibv_" #name, offsetof(struct verbs, name), "IBVERBS_" version, optional},
#define REQUIRED(name, version) SYMBOL(name, version, false)

static const union ibv_gid ipv4_prefix = {.raw = {[10] = 0xff, [11] = 0xff}};

int verbs_load(const struct verbs **out, struct error *err)
{
    static const struct symbol symbols[] = {
        VERBS_FUNCTIONS(REQUIRED) SYMBOL(reg_mr_iova2, "1.8", true)
            SYMBOL(reg_dmabuf_mr, "1.12", true) SYMBOL(query_port_speed, "1.16", true){NULL}};
    static struct verbs loaded;
    static struct library library = {
        "libibverbs.so.1", "libibverbs", "rdma-core or OFED",
        symbols,           &loaded,      .lock = PTHREAD_MUTEX_INITIALIZER};

    *out = &loaded;
    return library_load(&library, err);
}

int verbs_query_port(const struct verbs *verbs, struct ibv_context *context, int port,
                     struct ibv_port_attr *out)
{
    struct verbs_context *extended = verbs_get_ctx_op(context, query_port);
    int status;

    memset(out, 0, sizeof *out);
    if (extended)
        status = extended->query_port(context, (uint8_t)port, out, sizeof *out);
    else
        status = verbs->query_port(context, (uint8_t)port, (struct _compat_ibv_port_attr *)out);
    return status ? verbs_errno(status) : 0;
}

double verbs_port_gbps(const struct verbs *verbs, struct ibv_context *context, int port)
{
    uint64_t speed = 0; /* in units of 100 Mb/s */

    if (!verbs->query_port_speed || verbs->query_port_speed(context, (uint32_t)port, &speed) != 0)
        return NAN;
    return speed ? (double)speed / 10 : NAN;
}

bool verbs_gid_is_ipv4(const union ibv_gid *gid)
{
    return memcmp(gid->raw, ipv4_prefix.raw, 12) == 0;
}

bool verbs_gid_parse(const char *text, union ibv_gid *out)
{
    *out = ipv4_prefix;
    return inet_pton(AF_INET, text, out->raw + 12) == 1 || inet_pton(AF_INET6, text, out->raw) == 1;
}

int verbs_errno(int status)
{
    return status == -1 && errno ? errno : abs(status);
}
