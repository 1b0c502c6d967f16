/* What the agent does for each kind of request. */
#pragma once

#include "protocol/message.h"

/* What is kept from one request to the next, for as long as the process lasts. */
struct handlers;

struct handlers *handlers_create(void);

/* Always gives a reply, which the caller frees: MESSAGE_REFUSED if the request failed. */
void handlers_answer(struct handlers *handlers, const struct message *request,
                     struct message *reply);
