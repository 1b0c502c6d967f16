/* The findings on what a node shows by itself. They stand for good. */
#pragma once

#include "campaign/findings/filing.h"

/* Those that the evidence has gathered in this step. */
void incidents_file(struct findings *f);

void incidents_file_loss(struct findings *f, size_t node, const struct node_loss *loss);

/* Once the fleet is built: its notes, the nodes that could not be provisioned, and the preflight's
 * findings. */
void incidents_file_preflight(struct findings *f);

/* An HCA that fails when it is looped to itself. */
void incidents_file_loopback(struct findings *f, const struct pair *pair);
