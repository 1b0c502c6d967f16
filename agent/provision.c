#include "agent/provision.h"

#include "agent/output.h"
#include "agent/self.h"
#include "agent/vnic/vnic.h"

static int keep_self(const char *tag, struct error *err)
{
    int log_fd;

    if (self_keep(tag, &log_fd, err) < 0)
        return -1;
    output_copy_log(log_fd);
    agent_log("kept for the campaign tagged %s", tag);
    return 0;
}

static int configure_vnic(const struct node_setup *setup, struct error *err)
{
    struct strings made = {0};
    int status = vnic_configure(setup, &made, err);

    for (size_t i = 0; i < made.count; i++)
        agent_log("VNIC: set %s", made.items[i]);
    strings_free(&made);
    return status < 0 ? error_prefix(err, "its secondary VNIC cannot be configured") : 0;
}

int provision_set_up(const struct node_setup *setup, struct error *err)
{
    if (tag_check(setup->tag, err) < 0 || (setup->keep && keep_self(setup->tag, err) < 0))
        return -1;
    return setup->vnic.address ? configure_vnic(setup, err) : 0;
}

int provision_tear_down(const struct node_setup *setup, struct node_teardown *out,
                        struct error *err)
{
    if (tag_check(setup->tag, err) < 0 || self_remove_kept(setup->tag, &out->removed, err) < 0)
        return -1;
    return vnic_revert(setup, &out->removed, err);
}
