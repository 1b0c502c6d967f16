/* Which ports a campaign chose for testing, and why not the others. */
#pragma once

#include "db/rows.h"
#include "report/page.h"

/* A block for each set of nodes whose ports are alike, in the order of the inventory. */
void text_add_ports(struct page *page, const struct campaign_rows *rows);
