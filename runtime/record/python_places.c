#include "record/python_places.h"

#include "base/hash.h"
#include "base/notice.h"
#include "record/spool.h"
#include "record/state.h"

#include <stdlib.h>

enum {
    BUCKET_COUNT = 1 << 14
};

struct known_place {
    struct python_place_block block;
    struct known_place *next_in_bucket, *older;
    size_t function_size, file_size;
    char texts[];
};

struct place_key {
    const char *function, *file;
    size_t function_size, file_size;
    uint32_t first_line, line;
    struct known_place **bucket;
};

/* Lists are only ever added to, and by one store, so they can be read with no lock. */
static struct known_place *buckets[BUCKET_COUNT], *newest;

static const struct known_place *look_up(const struct place_key *key)
{
    const struct known_place *known = __atomic_load_n(key->bucket, __ATOMIC_ACQUIRE);

    while (known && (known->block.line != key->line || known->block.first_line != key->first_line ||
                     strcmp(known->texts, key->function) != 0 ||
                     strcmp(known->texts + known->function_size, key->file) != 0))
        known = known->next_in_bucket;
    return known;
}

static void define(const struct known_place *known)
{
    spool_define(BLOCK_PYTHON_PLACE, &known->block, known->texts,
                 known->function_size + known->file_size);
}

static void explain_lost_place(const char *problem)
{
    static bool was_told;

    if (!was_told)
        notice("rank %d cannot name further lines of Python: %s",
               MAX(session_identity()->launcher.rank, 0), problem);
    was_told = true;
}

static const struct known_place *add(const struct place_key *key)
{
    uint32_t number = newest ? newest->block.place + 1 : 1;
    struct known_place *known = number < PYTHON_PLACE_LIMIT
                                    ? malloc(sizeof *known + key->function_size + key->file_size)
                                    : NULL;

    if (!known) {
        explain_lost_place(number < PYTHON_PLACE_LIMIT ? OUT_OF_MEMORY : "it has no room for more");
        return NULL;
    }
    *known = (struct known_place){{number, key->line, key->first_line, 0},
                                  *key->bucket,
                                  newest,
                                  key->function_size,
                                  key->file_size};
    memcpy(mempcpy(known->texts, key->function, key->function_size), key->file, key->file_size);
    if (session_is_recording())
        define(known);
    __atomic_store_n(&newest, known, __ATOMIC_RELEASE);
    __atomic_store_n(key->bucket, known, __ATOMIC_RELEASE);
    return known;
}

uint64_t python_places_locate(const char *function, const char *file, uint32_t first_line,
                              uint32_t line)
{
    struct place_key key = {function, file, strlen(function) + 1, strlen(file) + 1, first_line,
                            line,     NULL};
    uint64_t hash = hash_add_bytes(line, function, key.function_size);

    key.bucket = &buckets[hash_add_bytes(hash, file, key.file_size) % BUCKET_COUNT];
    const struct known_place *known = look_up(&key);
    if (!known && !session_is_locked_here) {
        struct session_lock lock = session_lock();

        known = look_up(&key) ?: add(&key);
        session_unlock(lock);
    }
    return known ? location_in(IMAGE_OF_PYTHON, known->block.place) : LOCATION_UNKNOWN;
}

void python_places_define_all(void)
{
    for (const struct known_place *known = newest; known; known = known->older)
        define(known);
}
