/* The arguments of PyTorch's events, whose keys and forms differ between its releases. All texts
 * last as long as the answer, and are "" if they were not recorded. */
#ifndef RANKWEAVE_QUERY_TORCH_ARGUMENTS_H
#define RANKWEAVE_QUERY_TORCH_ARGUMENTS_H

#include "query/answer.h"

/* What one event says of an operation of a process group. */
struct torch_message {
    const char *name, *group, *group_description;
    int64_t bytes, members; /* or UNKNOWN */
};

/* False if it says nothing. */
bool torch_message_of(struct answer *answer, const struct item *item,
                      struct torch_message *message);

/* "[[8,64],[64],[]]" */
const char *torch_input_shapes(struct answer *answer, const struct item *item);
/* "[float,float,Scalar]" */
const char *torch_input_types(struct answer *answer, const struct item *item);

/* It is the same for an operator and what that launches. UNKNOWN if there is none. */
int64_t torch_external_id(const struct item *item);

enum {
    DEVICE_NAME_SIZE = 48
};

/* Of a "[memory]" event, as PyTorch writes it: "cpu", or "cuda:1". */
void torch_device_name(const struct item *item, char name[DEVICE_NAME_SIZE]);

#endif
