#include "trace/json_text/json_losses.h"

json_t *json_of_losses(const struct losses *losses)
{
    json_t *object = json_object();

    for (enum loss_kind kind = 0; kind < LOSS_KIND_COUNT; kind++)
        object =
            with_field(object, loss_name(kind), json_integer((json_int_t)losses->counts[kind]));
    return with_field(object, "first_stop_ns", known_or_null(losses->first_stop_ns ?: UNKNOWN));
}

struct losses losses_in_json(const json_t *object)
{
    struct losses losses = {.first_stop_ns = integer_at(object, "first_stop_ns")};

    for (enum loss_kind kind = 0; kind < LOSS_KIND_COUNT; kind++)
        losses.counts[kind] = (uint64_t)integer_at(object, loss_name(kind));
    return losses;
}
