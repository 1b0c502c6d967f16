/* The site's settings for NCCL, which say how jobs use the fabric. */
#pragma once

#include "protocol/facts.h"

/* `text` is that of /etc/nccl.conf, or NULL. What it does not set is left as it is. */
void nccl_conf_parse(const char *text, struct nccl_facts *out);
