#include "tests/twin/standin/device.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/twin/standin/events.h"
#include "tests/twin/standin/model.h"
#include "tests/twin/standin/queue.h"

#undef ibv_query_port
#undef ibv_get_device_list

int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed);

struct listed {
    struct ibv_device device;
    int first_port;
};

static void device_file(const char *uverbs, char *path, size_t room)
{
    snprintf(path, room, "/dev/infiniband/%s", uverbs);
}

static struct ibv_device *list_device(int index)
{
    const struct port *port = model_port(index);
    struct listed *listed = calloc(1, sizeof *listed);
    struct ibv_device *device = &listed->device;

    listed->first_port = index;
    device->node_type = IBV_NODE_CA;
    device->transport_type = IBV_TRANSPORT_IB;
    snprintf(device->name, sizeof device->name, "%s", port->device);
    snprintf(device->dev_name, sizeof device->dev_name, "%s", port->uverbs);
    snprintf(device->dev_path, sizeof device->dev_path, "/sys/class/infiniband_verbs/%s",
             port->uverbs);
    snprintf(device->ibdev_path, sizeof device->ibdev_path, "/sys/class/infiniband/%s",
             port->device);
    return device;
}

/* As in rdma-core, a device whose file is missing is not listed. */
struct ibv_device **ibv_get_device_list(int *num_devices)
{
    const struct fleet *fleet = &model_get()->fleet;
    struct ibv_device **list = calloc((size_t)fleet->port_count + 1, sizeof(void *));
    int count = 0;

    for (int i = 0; i < fleet->port_count; i++) {
        const struct port *port = &fleet->ports[i];
        char path[128];

        if (port->node != model_node() || !*port->device || port->number != 1)
            continue;
        device_file(port->uverbs, path, sizeof path);
        if (access(path, F_OK) == 0)
            list[count++] = list_device(i);
    }
    if (num_devices)
        *num_devices = count;
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    for (size_t i = 0; list[i]; i++)
        free(list[i]);
    free(list);
}

const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

/* The file is not kept open, since the nodes of a twin can see each other's processes. */
struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    int first = ((struct listed *)device)->first_port;
    struct context *context;
    char path[128];

    device_file(device->dev_name, path, sizeof path);
    if (access(path, R_OK | W_OK) < 0)
        return NULL;
    context = calloc(1, sizeof *context);
    *context = (struct context){.device = *device, .first_port = first, .port_count = 1};
    while (model_port(first + context->port_count)->number == context->port_count + 1)
        context->port_count++;
    context->verbs = (struct ibv_context){
        .device = &context->device,
        .ops = {.post_send = queue_post, .poll_cq = queue_poll, .req_notify_cq = queue_arm},
        .cmd_fd = -1,
        .async_fd = events_open(context),
        .num_comp_vectors = 1,
    };
    if (context->verbs.async_fd >= 0)
        return &context->verbs;
    free(context);
    return NULL;
}

int ibv_close_device(struct ibv_context *context)
{
    events_close((struct context *)context);
    free(context);
    return 0;
}

int device_port(const struct ibv_context *context, uint32_t number)
{
    const struct context *own = (const struct context *)context;

    return number < 1 || number > (uint32_t)own->port_count ? NONE
                                                            : own->first_port + (int)number - 1;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    const struct context *own = (const struct context *)context;
    const struct port *port = model_port(own->first_port);

    *device_attr = (struct ibv_device_attr){
        .node_guid = htobe64(port->node_guid),
        .sys_image_guid = htobe64(port->system_guid),
        .max_mr_size = UINT64_MAX,
        .vendor_id = (uint32_t)port->vendor,
        .vendor_part_id = (uint32_t)port->part,
        .max_qp = SLOTS,
        .max_qp_wr = QUEUE_REQUESTS_MAX,
        .max_sge = 1,
        .max_cq = SLOTS,
        .max_cqe = QUEUE_COMPLETIONS_MAX,
        .max_mr = SLOTS,
        .max_pd = SLOTS,
        .max_qp_rd_atom = (int)port->max_rd_atomic,
        .max_qp_init_rd_atom = (int)port->max_rd_atomic,
        .max_pkeys = TABLE_LENGTH,
        .phys_port_cnt = (uint8_t)own->port_count,
    };
    snprintf(device_attr->fw_ver, sizeof device_attr->fw_ver, "%s", port->firmware);
    return 0;
}

/* The old form of the struct ends with `flags`. */
int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct _compat_ibv_port_attr *port_attr)
{
    int index = device_port(context, port_num);
    const struct port *port;
    struct ibv_port_attr whole;

    if (index == NONE)
        return EINVAL;
    port = model_port(index);
    whole = (struct ibv_port_attr){
        .state = (enum ibv_port_state)port->state,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = (enum ibv_mtu)(__builtin_ctzll((uint64_t)port->mtu_bytes) - 7),
        .gid_tbl_len = TABLE_LENGTH,
        .max_msg_sz = 1u << 30,
        .pkey_tbl_len = port->ethernet ? 1 : TABLE_LENGTH,
        .lid = (uint16_t)port->lid,
        .sm_lid = !port->ethernet && port->state == IBV_PORT_ACTIVE,
        .active_width = (uint8_t)port->width,
        .active_speed = (uint8_t)port->speed,
        .phys_state = (uint8_t)port->physical_state,
        .link_layer = port->ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND,
        .flags = port->ethernet ? IBV_QPF_GRH_REQUIRED : 0,
    };
    memcpy(port_attr, &whole, offsetof(struct ibv_port_attr, port_cap_flags2));
    return 0;
}

int ibv_query_port_speed(struct ibv_context *context, uint32_t port_num, uint64_t *port_speed)
{
    int index = device_port(context, port_num);

    if (index == NONE)
        return EINVAL;
    if (model_port(index)->port_speed == NONE)
        return EPROTONOSUPPORT;
    *port_speed = (uint64_t)model_port(index)->port_speed;
    return 0;
}

static const struct port *table_of(const struct ibv_context *context, uint8_t number, int entry)
{
    int index = device_port(context, number);

    if (index != NONE && entry >= 0 && entry < TABLE_LENGTH)
        return model_port(index);
    errno = EINVAL;
    return NULL;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid)
{
    const struct port *port = table_of(context, port_num, index);

    if (!port)
        return -1;
    memcpy(gid->raw, port->gids[index].raw, sizeof gid->raw);
    return 0;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num, int index, __be16 *pkey)
{
    const struct port *port = table_of(context, port_num, index);

    if (!port)
        return -1;
    *pkey = htobe16((uint16_t)port->pkeys[index]);
    return 0;
}
