/* The steps that configure a VNIC. Each can be taken back. Making one takes root. */
#pragma once

#include "protocol/provision.h"

enum change_kind {
    CHANGE_MTU,     /* of `index`, from `before` to `number` */
    CHANGE_UP,      /* of `index` */
    CHANGE_VLAN,    /* makes `name`, with the tag `number` and the MAC `text`, on `index` */
    CHANGE_ADDRESS, /* `text`, with no route in the main table */
    CHANGE_SUBNET,  /* a route to the subnet of `text`, in the table `number` */
    CHANGE_GATEWAY, /* a default route through `text`, in the table `number` */
    CHANGE_RULE,    /* what comes from the address `text` takes the table `number` */
};

struct change {
    enum change_kind kind;
    int index;  /* of its interface, since udev may yet rename that; UNKNOWN for a new VLAN */
    char *name; /* of its interface */
    char *text;
    int number;
    int before;
};

struct changes {
    struct change *items; /* in the order in which they are made */
    size_t count;
};

int change_make(const struct change *change, struct error *err);

/* A change that is gone already, or was never made, is no failure. */
int change_revert(const struct change *change, struct error *err);

/* "the address 198.18.1.98/24 of eth1". The caller frees it. */
char *change_describe(const struct change *change);

extern const struct schema changes_schema;
