/* The part of the HTML page that shows the heat map of nodes by rail, and the figures by rail. */
#pragma once

#include "db/rows.h"
#include <stdio.h>

void html_write_rails(FILE *out, const struct campaign_rows *rows);
