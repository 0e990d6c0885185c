#include "trace/symbols/symbols.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/notice.h"
#include "base/own_stack.h"
#include "base/string_table.h"
#include "trace/symbols/image_file.h"
#include "trace/symbols/shortage.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    OPEN_FILE_LIMIT = 32
};

struct known_file {
    struct map frames;       /* by offset */
    struct image_file *file; /* NULL if it is not open */
    bool is_unreadable, has_lacked_memory;
};

/* libdw is not safe for threads, so one lock guards all. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct cache {
    struct map files;         /* by a hash of path and build */
    struct map python_frames; /* by a hash of the place */
    struct string_table texts;
    size_t open_files;
} cache;
static bool is_quiet;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

/* Another thread may have been in the middle of a change. */
static void start_over_in_child(void)
{
    if (pthread_mutex_trylock(&mutex) != 0)
        cache = (struct cache){0};
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, start_over_in_child);
}

static struct known_file *find_file(const struct image *image)
{
    uint64_t key = 0, words[BUILD_ID_LIMIT / sizeof key];

    if (image) {
        key = hash_add_text((uint64_t)image->block.changed_ns, image->path);
        memcpy(words, image->block.build_id, sizeof words);
        for (size_t i = 0; i < COUNT_OF(words); i++)
            key = hash_add(key, words[i]);
    }
    uint64_t *slot = map_insert(&cache.files, key);
    if (slot && !*slot)
        *slot = (uintptr_t)calloc(1, sizeof(struct known_file));
    return slot ? (struct known_file *)(uintptr_t)*slot : NULL;
}

static void close_files(void)
{
    for (size_t i = 0; cache.open_files && i < cache.files.capacity; i++) {
        const struct map_entry *entry = &cache.files.entries[i];
        struct known_file *known = entry->used ? (void *)(uintptr_t)entry->value : NULL;

        if (known && known->file) {
            image_file_close(known->file);
            known->file = NULL;
            cache.open_files--;
        }
    }
}

static void open_file(struct known_file *known, const struct image *image)
{
    const char *problem = NULL;

    if (cache.open_files == OPEN_FILE_LIMIT)
        close_files();
    known->file = image_file_open(image, &problem);
    known->is_unreadable = !known->file;
    cache.open_files += !known->is_unreadable;
    if (known->is_unreadable && problem && !is_quiet && !shortage_has_occurred())
        notice("cannot name the functions of %s: %s. They are shown as offsets", image->path,
               problem);
}

struct lookup {
    struct known_file *known;
    const struct image *image;
    const char *path;
    uint64_t offset, nameless_start;
    struct frames *frames;
    bool out_of_memory;
};

static void take_frame(void *context, const struct frame *given)
{
    struct lookup *lookup = context;
    size_t count = lookup->frames ? lookup->frames->count : 0;
    char place[320] = "(unknown)";

    if (*lookup->path)
        snprintf(place, sizeof place, "%.255s+0x%" PRIx64, path_file_name(lookup->path),
                 lookup->offset);
    struct frame frame = {
        string_table_intern(&cache.texts, *given->function ? given->function : place),
        string_table_intern(&cache.texts, given->file),
        string_table_intern(&cache.texts, given->function_file),
        string_table_intern(&cache.texts, lookup->path),
        given->line,
        given->function_line};
    struct frames *frames =
        frame.function && frame.file && frame.function_file && frame.image
            ? realloc(lookup->frames, sizeof *frames + (count + 1) * sizeof frame)
            : NULL;
    lookup->out_of_memory |= !frames;
    if (!frames)
        return;
    frames->items[count] = frame;
    frames->count = count + 1;
    frames->nameless_start = lookup->nameless_start;
    lookup->frames = frames;
}

static void read_frames(void *context)
{
    struct lookup *lookup = context;

    if (!lookup->known->file)
        open_file(lookup->known, lookup->image);
    if (!lookup->known->file)
        return;
    image_file_look_up(lookup->known->file, lookup->offset, take_frame, lookup);
    if (!lookup->frames)
        lookup->nameless_start = image_file_function_start(lookup->known->file, lookup->offset);
}

/* Other ranks may have had the memory, so even a quiet one says this. */
static void explain_shortage(struct known_file *known, const struct image *image)
{
    if (!known->has_lacked_memory)
        notice("cannot name all functions of %s: " OUT_OF_MEMORY
               ". Some may lack their lines, or be shown as offsets",
               image->path);
    known->has_lacked_memory = true;
}

static void read_frames_guarded(void *context)
{
    struct lookup *lookup = context;

    shortage_start();
    bool has_finished = image_file_guard(read_frames, lookup);
    if (!has_finished) {
        cache.open_files -= lookup->known->file != NULL;
        lookup->known->file = NULL;
        lookup->known->is_unreadable = true;
    }
    if (!has_finished || shortage_has_occurred())
        explain_shortage(lookup->known, lookup->image);
}

static struct frames *look_up(struct known_file *known, const struct image *image, uint64_t offset)
{
    struct lookup lookup = {known, image, image ? image->path : "", .offset = offset};

    if (image && !known->is_unreadable)
        call_on_own_stack(read_frames_guarded, &lookup);
    if (!lookup.frames)
        take_frame(&lookup, &(struct frame){.function = "", .file = "", .function_file = ""});
    if (!lookup.out_of_memory)
        return lookup.frames;
    free(lookup.frames);
    return NULL;
}

static const struct frames *resolve_python(const struct python_place *place)
{
    uint64_t key = hash_add_text((uint64_t)place->first_line << 32 | place->line, place->function);
    struct lookup lookup = {.path = PYTHON_IMAGE_PATH};

    lock();
    uint64_t *slot = map_insert(&cache.python_frames, hash_add_text(key, place->file));
    if (slot && !*slot) {
        take_frame(&lookup, &(struct frame){place->function, place->file, place->file, "",
                                            place->line, place->first_line});
        *slot = (uintptr_t)lookup.frames;
    }
    const struct frames *frames = slot ? (const struct frames *)(uintptr_t)*slot : NULL;
    unlock();
    return frames;
}

/* Call with the lock held. */
static const struct frames *resolve_in(struct known_file *known, const struct image *image,
                                       uint64_t offset)
{
    uint64_t *slot = known ? map_insert(&known->frames, offset) : NULL;

    if (slot && !*slot)
        *slot = (uintptr_t)look_up(known, image, offset);
    return slot ? (const struct frames *)(uintptr_t)*slot : NULL;
}

const struct frames *symbols_resolve(const struct code *code, uint64_t location)
{
    const struct image *image = code_image(code, location);
    const struct python_place *place = code_python_place(code, location);

    if (place)
        return resolve_python(place);
    lock();
    const struct frames *frames =
        resolve_in(find_file(image), image, image ? location_offset(location) : 0);
    unlock();
    return frames;
}

const struct frames *symbols_resolve_for_other(const struct image *image, uint64_t offset)
{
    lock();
    struct known_file *known = find_file(image);
    const struct frames *frames = resolve_in(known, image, offset);
    if (frames && (known->is_unreadable || known->has_lacked_memory))
        frames = NULL;
    unlock();
    return frames;
}

bool symbols_learn(const struct image *image, uint64_t offset, const struct frames *given)
{
    struct lookup lookup = {
        .path = image->path, .offset = offset, .nameless_start = given->nameless_start};

    lock();
    struct known_file *known = find_file(image);
    uint64_t *slot = known ? map_insert(&known->frames, offset) : NULL;
    for (size_t i = 0; slot && !*slot && i < given->count; i++)
        take_frame(&lookup, &given->items[i]);
    if (lookup.out_of_memory)
        free(lookup.frames);
    else if (lookup.frames)
        *slot = (uintptr_t)lookup.frames;
    unlock();
    return slot && !lookup.out_of_memory;
}

void symbols_close_files(void)
{
    lock();
    close_files();
    unlock();
}

void symbols_keep_quiet(void)
{
    lock();
    is_quiet = true;
    unlock();
}
