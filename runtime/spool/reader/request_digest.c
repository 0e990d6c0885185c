#include "spool/reader/request_digest.h"

#include "base/compiler.h"

enum {
    /* Of more, some subset would too likely have a 64-bit digest by chance. */
    SOLVED_LIMIT = 48
};

void requests_list_all(struct requests *requests, request_list *list)
{
    const struct map *handles = &requests->newest_by_handle;

    for (size_t i = 0; i < handles->capacity; i++)
        for (uint64_t at = handles->entries[i].used ? handles->entries[i].value : 0; at;
             at = requests->pool.items[at].older)
            requests->out_of_memory |= !ARRAY_PUSH(*list, &requests->pool.items[at]);
}

/* A set of requests: its digest, and a bit for each member. */
struct subset {
    uint64_t digest, members;
};

/* `basis[bit]` is a subset whose digest has that as its lowest bit, or is zeroed. */
static struct subset reduced(const struct subset basis[64], struct subset subset)
{
    while (subset.digest && basis[__builtin_ctzll(subset.digest)].digest) {
        const struct subset *known = &basis[__builtin_ctzll(subset.digest)];

        subset = (struct subset){subset.digest ^ known->digest, subset.members ^ known->members};
    }
    return subset;
}

/* A digest is a sum of vectors of bits, so Gaussian elimination finds its terms. */
static bool keep_subset(request_list *list, uint64_t digest)
{
    struct subset basis[64] = {0};
    size_t kept = 0;

    for (size_t i = 0; i < list->count; i++) {
        struct subset rest = reduced(
            basis, (struct subset){handle_digest(list->items[i]->handle), UINT64_C(1) << i});

        if (rest.digest)
            basis[__builtin_ctzll(rest.digest)] = rest;
    }
    struct subset wanted = reduced(basis, (struct subset){digest, 0});
    if (wanted.digest)
        return false;
    for (size_t i = 0; i < list->count; i++)
        if (wanted.members >> i & 1)
            list->items[kept++] = list->items[i];
    list->count = kept;
    return true;
}

/* Looks for requests that were made in a row. Their digest is the difference between those of two
 * beginnings of the list. */
static bool keep_row(struct requests *requests, request_list *list, uint64_t digest)
{
    struct map lengths = {0}; /* of the beginnings, by their digests */
    const uint64_t *first = NULL;
    uint64_t sum = 0;
    size_t end = 0;

    while (!first && end < list->count) {
        uint64_t *length = map_insert(&lengths, sum);

        requests->out_of_memory |= !length;
        if (length)
            *length = end;
        sum ^= handle_digest(list->items[end++]->handle);
        first = map_find(&lengths, sum ^ digest);
    }
    bool is_found = first;

    if (is_found) {
        list->count = end - *first;
        memmove(list->items, list->items + *first, list->count * sizeof(struct request *));
    }
    map_free(&lengths);
    return is_found;
}

static int compare_ages(const void *left, const void *right)
{
    const struct request *const *a = left, *const *b = right;

    return COMPARE((*a)->serial, (*b)->serial);
}

bool requests_with_digest(struct requests *requests, uint64_t digest, request_list *list)
{
    requests_list_all(requests, list);
    if (list->count)
        qsort(list->items, list->count, sizeof(struct request *), compare_ages);
    return list->count <= SOLVED_LIMIT ? keep_subset(list, digest)
                                       : keep_row(requests, list, digest);
}
