#include "analysis/traffic.h"

#include "base/compiler.h"
#include "trace/json_text/json_values.h"

static bool add_volume(struct volumes *volumes, struct volume volume)
{
    uint64_t *place = map_insert(&volumes->places, (uint64_t)volume.key);

    if (!place || (!*place && !ARRAY_PUSH(volumes->all, (struct volume){.key = volume.key})))
        return false;
    *place = *place ? *place : volumes->all.count;
    volumes->all.items[*place - 1].messages += volume.messages;
    volumes->all.items[*place - 1].bytes += volume.bytes;
    return true;
}

bool traffic_add(struct traffic *traffic, int32_t sender, int64_t bytes)
{
    uint64_t size = (uint64_t)MAX(bytes, 0);
    int64_t class = size ? INT64_C(1) << (63 - __builtin_clzll(size)) : 0;

    return add_volume(&traffic->by_sender, (struct volume){sender, 1, size}) &&
           (bytes < 0 || add_volume(&traffic->by_size, (struct volume){class, 1, size}));
}

bool traffic_add_sizes(struct traffic *total, const struct traffic *rank)
{
    for (size_t i = 0; i < rank->by_size.all.count; i++)
        if (!add_volume(&total->by_size, rank->by_size.all.items[i]))
            return false;
    return true;
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(((const struct volume *)a)->key, ((const struct volume *)b)->key);
}

/* `receiver` is negative if the rows have none. */
static json_t *list_volumes(json_t *list, struct volumes *volumes, const char *key,
                            int32_t receiver)
{
    if (volumes->all.count)
        qsort(volumes->all.items, volumes->all.count, sizeof(struct volume), compare_keys);
    for (size_t i = 0; i < volumes->all.count; i++) {
        const struct volume *volume = &volumes->all.items[i];

        list = with_item(list, json_pack("{sI so* sI sI}", key, (json_int_t)volume->key, "to",
                                         receiver < 0 ? NULL : json_integer(receiver), "messages",
                                         (json_int_t)volume->messages, "bytes",
                                         (json_int_t)(volume->bytes & INT64_MAX)));
    }
    return list;
}

json_t *traffic_list_senders(json_t *list, struct traffic *traffic, int32_t receiver)
{
    return list_volumes(list, &traffic->by_sender, "from", receiver);
}

json_t *traffic_list_sizes(json_t *list, struct traffic *traffic)
{
    return list_volumes(list, &traffic->by_size, "from_bytes", -1);
}

void traffic_free(struct traffic *traffic)
{
    ARRAY_FREE(traffic->by_sender.all);
    ARRAY_FREE(traffic->by_size.all);
    map_free(&traffic->by_sender.places);
    map_free(&traffic->by_size.places);
}
