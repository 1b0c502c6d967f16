/* Refuses RDMA requests that make no sense, naming the field. */
#pragma once

#include "agent/rdma/endpoint.h"
#include "protocol/message.h"

int request_check_ports(const struct rdma_open *open, struct error *err);
int request_check_open(const struct rdma_open *open, struct error *err);

/* What a step of this kind says for all its rails. */
int request_check_step(enum message_kind kind, const struct rdma_step *step, struct error *err);

/* What it says for one active rail, given that rail's endpoint. */
int request_check_rail(enum message_kind kind, const struct rdma_step *step, size_t index,
                       const struct endpoint *endpoint, struct error *err);

/* What a probe or an open that passed its check asks of one of its ports. */
struct endpoint_spec request_spec(const struct message *request, size_t index);
