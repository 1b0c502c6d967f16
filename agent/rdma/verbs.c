#include "agent/rdma/verbs.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

#define LIBRARY "libibverbs.so.1"
#define SYMBOL_ROW(name, version) {"ibv_" #name, "IBVERBS_" version, offsetof(struct verbs, name)},

struct symbol {
    const char *name;
    const char *version;
    size_t offset;
};

static const struct symbol required[] = {VERBS_FUNCTIONS(SYMBOL_ROW)};
static const struct symbol optional[] = {SYMBOL_ROW(reg_mr_iova2, "1.8") SYMBOL_ROW(
    reg_dmabuf_mr, "1.12") SYMBOL_ROW(query_port_speed, "1.16")};
static const union ibv_gid ipv4_prefix = {.raw = {[10] = 0xff, [11] = 0xff}};

static struct verbs loaded;
static struct error load_error;
static int load_status;

/* Plain dlsym may give the 1.0 functions, whose structs differ. */
static void *bind_symbol(void *library, const struct symbol *symbol)
{
    void *address = dlvsym(library, symbol->name, symbol->version);

    memcpy((char *)&loaded + symbol->offset, &address, sizeof address);
    return address;
}

static int load(struct error *err)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);

    if (!library)
        return error_set(err, "libibverbs cannot be loaded (%s); install rdma-core or OFED",
                         dlerror());
    for (size_t i = 0; i < COUNT_OF(required); i++)
        if (!bind_symbol(library, &required[i]))
            return error_set(err, LIBRARY " lacks %s of %s; reinstall rdma-core or OFED",
                             required[i].name, required[i].version);
    for (size_t i = 0; i < COUNT_OF(optional); i++)
        bind_symbol(library, &optional[i]);
    return 0;
}

static void load_once(void)
{
    load_status = load(&load_error);
}

int verbs_load(const struct verbs **out, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_once);
    if (load_status < 0)
        *err = load_error;
    else
        *out = &loaded;
    return load_status;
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
