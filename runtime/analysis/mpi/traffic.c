#include "analysis/mpi/traffic.h"

bool volumes_add(struct volumes *volumes, struct volume volume)
{
    if (!volumes->all.count || volumes->all.items[volumes->recent].key != volume.key) {
        uint64_t *place = map_insert(&volumes->places, (uint64_t)volume.key);

        if (!place || (!*place && !ARRAY_PUSH(volumes->all, (struct volume){.key = volume.key})))
            return false;
        *place = *place ? *place : volumes->all.count;
        volumes->recent = *place - 1;
    }
    volumes->all.items[volumes->recent].messages += volume.messages;
    volumes->all.items[volumes->recent].bytes += volume.bytes;
    return true;
}

bool traffic_add(struct volumes *by_peer, struct volumes *by_size, int32_t peer, int64_t bytes)
{
    uint64_t size = (uint64_t)MAX(bytes, 0);
    int64_t class = size ? INT64_C(1) << (63 - __builtin_clzll(size)) : 0;

    return volumes_add(by_peer, (struct volume){peer, 1, size}) &&
           (bytes < 0 || volumes_add(by_size, (struct volume){class, 1, size}));
}

void volumes_free(struct volumes *volumes)
{
    ARRAY_FREE(volumes->all);
    map_free(&volumes->places);
}
