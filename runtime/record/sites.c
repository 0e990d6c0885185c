#include "record/sites.h"

#include "base/hash.h"
#include "base/notice.h"
#include "record/spool.h"
#include "record/state.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_CATEGORY "span"

enum {
    BUCKET_COUNT = 1 << 16,
    KNOWN_SITE_LIMIT = 1 << 20,
    CALL_SITE_LIMIT = KNOWN_SITE_LIMIT / 8,
    /* Never defined, so readers show it unnamed. */
    OVERFLOW_SITE = KNOWN_SITE_LIMIT + 1,
    TEXT_COUNT = 4,
    RECENT_SITE_BITS = 10
};

/* Lists are only ever added to, and by one store, so they can be read with no lock, and are whole
 * in a child whenever it was forked. */
static struct known_site *buckets[BUCKET_COUNT], *newest;
/* By the addresses of the texts, which saves hashing those. An entry is only a guess. */
static struct known_site *recent[1 << RECENT_SITE_BITS];
static struct known_site overflow = {.site = {.id = OVERFLOW_SITE, .category = ""}};
static bool is_hidden[OVERFLOW_SITE + 1];
static char categories[SETTING_TEXT_SIZE];
static bool muted;

static void list_texts(const rankweave_site *site, const char *texts[TEXT_COUNT])
{
    texts[0] = site->name ? site->name : "";
    texts[1] = site->category && *site->category ? site->category : DEFAULT_CATEGORY;
    texts[2] = site->function ? site->function : "";
    texts[3] = site->file ? site->file : "";
}

struct site_key {
    const char *texts[TEXT_COUNT];
    uint32_t line, stack;
    uint64_t location, hash;
    struct meaning meaning;
};

static uint64_t hash_of(const struct site_key *key)
{
    uint64_t hash = (uint64_t)key->stack << 32 | key->line;

    for (int i = 0; i < TEXT_COUNT; i++, hash++)
        for (size_t at = 0; at < SITE_TEXT_LIMIT && key->texts[i][at]; at++)
            hash = hash * 131 + (unsigned char)key->texts[i][at];
    return hash_add(key->location, hash);
}

ALWAYS_INLINE struct known_site *look_up(const struct site_key *key)
{
    struct known_site *known =
        __atomic_load_n(&buckets[key->hash % BUCKET_COUNT], __ATOMIC_ACQUIRE);

    for (; known; known = known->next_in_bucket)
        if (known->hash == key->hash && known->site.line == key->line &&
            known->location == key->location && known->stack == key->stack &&
            known->meaning.kind == key->meaning.kind &&
            strncmp(known->site.name, key->texts[0], SITE_TEXT_LIMIT) == 0 &&
            strncmp(known->site.category, key->texts[1], SITE_TEXT_LIMIT) == 0 &&
            strncmp(known->site.function, key->texts[2], SITE_TEXT_LIMIT) == 0 &&
            strncmp(known->site.file, key->texts[3], SITE_TEXT_LIMIT) == 0)
            break;
    return known;
}

static bool list_shows(const char *category)
{
    bool names_any = false, is_named = false;
    char item[SETTING_TEXT_SIZE];

    for (const char *at = categories; *(at += strspn(at, ", "));) {
        size_t length = strcspn(at, ",");

        while (at[length - 1] == ' ')
            length--;
        snprintf(item, sizeof item, "%.*s", (int)length, at);
        at += length;
        if (*item == '-' && fnmatch(item + 1, category, 0) == 0)
            return false;
        names_any |= *item != '-';
        is_named |= fnmatch(item, category, 0) == 0;
    }
    return is_named || !names_any;
}

static void apply_filter(const struct known_site *known)
{
    const char *category = known->site.category;

    __atomic_store_n(&is_hidden[known->site.id],
                     strcmp(category, OWN_CATEGORY) != 0 && (muted || !list_shows(category)),
                     __ATOMIC_RELAXED);
}

static void apply_filter_to_all(void)
{
    apply_filter(&overflow);
    for (const struct known_site *known = newest; known; known = known->older)
        apply_filter(known);
}

static void define(const struct known_site *known)
{
    const char *end = known->site.file + strlen(known->site.file) + 1 + sizeof known->meaning;

    spool_define(BLOCK_SITE, &(struct site_block){known->site.id, known->site.line}, known->texts,
                 (size_t)(end - known->texts));
    if (known->location || known->stack)
        spool_define(BLOCK_CALL_SITE,
                     &(struct call_site_block){known->site.id, known->stack, known->location}, NULL,
                     0);
}

static void explain_lost_place(const char *problem)
{
    static bool was_told;

    if (!was_told)
        notice("rank %d cannot name where some calls are made: %s",
               MAX(session_identity()->launcher.rank, 0), problem);
    was_told = true;
}

static struct known_site *add(struct site_key *key)
{
    const char **texts = key->texts;
    bool is_place_of_call = key->location || key->stack || (key->meaning.library && key->line);
    uint32_t limit = is_place_of_call ? CALL_SITE_LIMIT : KNOWN_SITE_LIMIT;
    uint32_t id = newest ? newest->site.id + 1 : 1;
    size_t size = sizeof(struct known_site) + sizeof key->meaning;

    for (int i = 0; i < TEXT_COUNT; i++)
        size += strnlen(texts[i], SITE_TEXT_LIMIT) + 1;
    struct known_site *known = id <= limit ? calloc(1, size) : NULL;
    if (!known && is_place_of_call)
        explain_lost_place(id <= limit ? OUT_OF_MEMORY : "it has no room for more sites");
    if (!known)
        return &overflow;
    char *at = known->texts;
    for (int i = 0; i < TEXT_COUNT; i++) {
        char *copy = at;

        at = (char *)mempcpy(at, texts[i], strnlen(texts[i], SITE_TEXT_LIMIT)) + 1;
        texts[i] = copy;
    }
    memcpy(at, &key->meaning, sizeof key->meaning);
    known->meaning = key->meaning;
    known->site = (rankweave_site){texts[0], texts[1], texts[2], texts[3], key->line, id, 0};
    known->hash = key->hash;
    known->has_default_category = strcmp(texts[1], DEFAULT_CATEGORY) == 0;
    known->location = key->location;
    known->stack = key->stack;
    known->next_in_bucket = buckets[key->hash % BUCKET_COUNT];
    known->older = newest;
    apply_filter(known);
    if (session_is_recording())
        define(known);
    __atomic_store_n(&newest, known, __ATOMIC_RELEASE);
    __atomic_store_n(&buckets[key->hash % BUCKET_COUNT], known, __ATOMIC_RELEASE);
    return known;
}

ALWAYS_INLINE struct known_site *find(const rankweave_site *contents, struct meaning meaning,
                                      uint64_t location, uint32_t stack)
{
    struct site_key key = {
        .line = contents->line, .stack = stack, .location = location, .meaning = meaning};

    list_texts(contents, key.texts);
    key.hash = hash_of(&key);
    struct known_site *known = look_up(&key);
    if (LIKELY(known))
        return known;
    if (session_is_locked_here)
        return &overflow;
    struct session_lock lock = session_lock();
    if (!(known = look_up(&key)))
        known = add(&key);
    session_unlock(lock);
    return known;
}

static __attribute__((noinline)) struct known_site *
find_and_remember(const rankweave_site *contents, struct known_site **guess)
{
    struct known_site *known =
        find(contents, (struct meaning){.kind = KIND_UNSTATED}, LOCATION_UNKNOWN, 0);

    if (known != &overflow)
        __atomic_store_n(guess, known, __ATOMIC_RELEASE);
    return known;
}

ALWAYS_INLINE bool is_same_text(const char *known, const char *given)
{
    return given ? strcmp(known, given) == 0 : !*known;
}

ALWAYS_INLINE struct known_site *find_texts(const char *name, const char *category,
                                            const char *function, const char *file, uint32_t line)
{
    uint64_t hash =
        ((uintptr_t)name + 3 * (uintptr_t)category + line) * UINT64_C(0x9e3779b97f4a7c15);
    struct known_site **guess = &recent[hash >> (64 - RECENT_SITE_BITS)];
    struct known_site *known = __atomic_load_n(guess, __ATOMIC_ACQUIRE);

    if (LIKELY(known && known->site.line == line && is_same_text(known->site.name, name) &&
               (category && *category ? is_same_text(known->site.category, category)
                                      : known->has_default_category) &&
               is_same_text(known->site.function, function) &&
               is_same_text(known->site.file, file)))
        return known;
    return find_and_remember(&(rankweave_site){name, category, function, file, line, 0, 0}, guess);
}

struct known_site *sites_find(const rankweave_site *contents)
{
    return find_texts(contents->name, contents->category, contents->function, contents->file,
                      contents->line);
}

uint32_t sites_id_of_name(const char *name, const char *category)
{
    return find_texts(name, category, NULL, NULL, 0)->site.id;
}

/* A call keeps its name even when there is no room for more sites. */
uint32_t sites_id_of_call(const char *name, const char *category, struct meaning meaning,
                          uint64_t location, uint32_t stack)
{
    const rankweave_site contents = {.name = name, .category = category};
    const struct known_site *known = find(&contents, meaning, location, stack);

    return (known == &overflow ? find(&contents, meaning, LOCATION_UNKNOWN, 0) : known)->site.id;
}

uint32_t sites_id_of_placed_call(const rankweave_site *contents, struct meaning meaning)
{
    const struct known_site *known = find(contents, meaning, LOCATION_UNKNOWN, 0);

    return known == &overflow
               ? sites_id_of_call(contents->name, contents->category, meaning, LOCATION_UNKNOWN, 0)
               : known->site.id;
}

uint32_t sites_id(rankweave_site *site)
{
    uint32_t id = __atomic_load_n(&site->id, __ATOMIC_RELAXED);

    if (UNLIKELY(!id)) {
        id = sites_find(site)->site.id;
        __atomic_store_n(&site->id, id, __ATOMIC_RELAXED);
    }
    return id;
}

bool sites_is_shown(uint32_t id)
{
    return !__atomic_load_n(&is_hidden[MIN(id, OVERFLOW_SITE)], __ATOMIC_RELAXED);
}

void sites_define_all(void)
{
    for (const struct known_site *known = newest; known; known = known->older)
        define(known);
}

bool sites_set_categories(const char *list)
{
    if (strlen(list) >= sizeof categories)
        return false;
    memcpy(categories, list, strlen(list) + 1);
    apply_filter_to_all();
    return true;
}

void sites_mute(bool is_muted)
{
    muted = is_muted;
    apply_filter_to_all();
}

const char *sites_categories(void)
{
    return categories;
}

bool sites_are_filtered(void)
{
    return muted || *categories;
}

rankweave_site *rankweave_site_for(const char *name, const char *category, const char *function,
                                   const char *file, uint32_t line)
{
    return &find_texts(name, category, function, file, line)->site;
}
