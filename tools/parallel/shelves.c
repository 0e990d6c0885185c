#include "parallel/shelves.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/string_table.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* By member, on the leader. */
static struct view {
    uint64_t host, command;
    int32_t scout; /* the member that looks for its host */
    uint64_t seen; /* by a scout: a hash of the files last asked about, or 0 for none */
} * views;

void greet_leader(struct unpack *letter)
{
    char host[PROCESS_TEXT_SIZE] = "";

    (void)letter;
    gethostname(host, sizeof host - 1);
    pack_number(&member.letter, hash_add_text(0, host));
    pack_number(&member.letter, member.command_hash);
    reply();
}

static void take_greeting(void *unused, struct unpack *letter)
{
    (void)unused;
    views[letter->sender].host = unpack_number(letter);
    views[letter->sender].command = unpack_number(letter);
}

bool shelves_learn_hosts(void)
{
    struct map scouts = {0};

    views = calloc((size_t)member.team->size, sizeof *views);
    check_memory(views && map_reserve(&scouts, (size_t)member.team->size));
    order_from_all(ORDER_GREET);
    bool is_well = await_replies(take_greeting, NULL);
    for (int32_t i = 0; is_well && i < member.team->size; i++) {
        uint64_t *scout = map_insert(&scouts, views[i].host);

        *scout = *scout ?: (uint64_t)i + 1;
        views[i].scout = (int32_t)*scout - 1;
        is_well = views[i].command == member.command_hash;
        if (!is_well)
            notice("process %d has another command line or release of rankweave than process 0", i);
    }
    map_free(&scouts);
    return is_well;
}

void shelves_forget_hosts(void)
{
    free(views);
}

static bool ask_scouts(enum order question, const char *path, const char *other, reply_taker *take,
                       void *context)
{
    for (int32_t i = 0; i < member.team->size; i++) {
        if (views[i].scout != i)
            continue;
        pack_text(&member.letter, path);
        pack_text(&member.letter, other);
        order(i, question);
    }
    return await_replies(take, context);
}

void find_run(struct unpack *letter)
{
    struct run_folder run = find_run_folder(unpack_text(letter));

    PACK(&member.letter, run.written_ns);
    PACK(&member.letter, run.runs);
    pack_text(&member.letter, run.path);
    reply();
}

static void keep_newest(void *context, struct unpack *letter)
{
    struct run_folder *newest = context, run;

    UNPACK(letter, run.written_ns);
    UNPACK(letter, run.runs);
    path_format(run.path, "%s", unpack_text(letter));
    int most_runs = MAX(MAX(run.runs, newest->runs),
                        run.runs && newest->runs && strcmp(run.path, newest->path) != 0 ? 2 : 0);

    if (run.runs && (!newest->runs || run.written_ns > newest->written_ns))
        *newest = run;
    newest->runs = most_runs;
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* On a shared file system all hosts have the same list. So each first gives only a hash of it. */
void list_own_spools(struct unpack *letter)
{
    const char *folder = unpack_text(letter);
    bool wants_names = unpack_text(letter);
    path_list paths = {0};
    uint64_t hash = 0;

    if (check_memory(list_spools(folder, &paths)) && paths.count)
        qsort(paths.items, paths.count, sizeof *paths.items, compare_paths);
    for (size_t i = 0; i < paths.count; i++)
        hash = hash_add_text(hash, paths.items[i]) | 1;
    pack_number(&member.letter, hash);
    for (size_t i = 0; wants_names && i < paths.count; i++)
        pack_text(&member.letter, paths.items[i]);
    reply();
    path_list_free(&paths);
}

static void note_what_is_seen(void *unused, struct unpack *letter)
{
    (void)unused;
    views[letter->sender].seen = unpack_number(letter);
}

static bool add_members(struct shelf *shelf, uint64_t seen)
{
    for (int32_t i = 0; i < member.team->size; i++)
        if (views[views[i].scout].seen == seen && !check_memory(ARRAY_PUSH(shelf->members, i)))
            return false;
    return true;
}

struct listing {
    shelf_list *shelves;
    path_list *paths;
    struct string_table known;
};

static void take_list(void *context, struct unpack *letter)
{
    struct listing *listing = context;
    struct shelf shelf = {.first = listing->paths->count};

    for (unpack_number(letter); letter->at < letter->end;) {
        const char *path = unpack_text(letter);
        struct string_entry *known = string_table_add(&listing->known, 0, path);

        if (!check_memory(known && (known->value++ || path_list_add(listing->paths, path))))
            return;
    }
    shelf.end = listing->paths->count;
    if (!add_members(&shelf, views[letter->sender].seen) ||
        !check_memory(ARRAY_PUSH(*listing->shelves, shelf)))
        ARRAY_FREE(shelf.members);
}

static bool fetch_lists(struct listing *listing, const char *folder)
{
    struct map lists = {0};

    for (size_t i = 0; i < listing->paths->count; i++) {
        struct string_entry *known = string_table_add(&listing->known, 0, listing->paths->items[i]);

        if (check_memory(known))
            known->value = 1;
    }
    for (int32_t i = 0; i < member.team->size; i++) {
        uint64_t *count = views[i].seen ? map_insert(&lists, views[i].seen) : NULL;

        if (!views[i].seen || !check_memory(count) || (*count)++)
            continue;
        pack_text(&member.letter, folder);
        pack_text(&member.letter, "names");
        order(i, ORDER_LIST_SPOOLS);
    }
    map_free(&lists);
    return await_replies(take_list, listing);
}

bool shelves_add_spools(shelf_list *shelves, path_list *paths, const char *folder, bool is_quiet)
{
    struct listing listing = {shelves, .paths = paths};
    struct run_folder run = {0};

    if (!ask_scouts(ORDER_FIND_RUN, folder, NULL, keep_newest, &run))
        return false;
    if (run.runs > 1 && !is_quiet)
        notice("%s holds %d runs; taking the newest, %s", folder, run.runs, run.path);
    bool is_listed =
        !run.runs || (ask_scouts(ORDER_LIST_SPOOLS, run.path, NULL, note_what_is_seen, NULL) &&
                      fetch_lists(&listing, run.path));

    string_table_free(&listing.known);
    return is_listed;
}

/* Another host may have another file under the same name. */
void look_at_files(struct unpack *letter)
{
    uint64_t hash = 0;
    struct stat status;

    while (letter->at < letter->end)
        if (stat(unpack_text(letter), &status) == 0)
            hash = hash_add(hash_add(hash, (uint64_t)status.st_size), (uint64_t)status.st_mtime);
    pack_number(&member.letter, hash);
    reply();
}

bool shelf_find_members(struct shelf *shelf, const char *first, const char *last)
{
    return ask_scouts(ORDER_LOOK_AT_FILES, first, last, note_what_is_seen, NULL) &&
           add_members(shelf, views[0].seen);
}

int32_t shelf_member_for(const struct shelf *shelf, size_t file)
{
    return shelf->members.items[portion_holding(file - shelf->first, shelf->end - shelf->first,
                                                shelf->members.count)];
}

void shelves_free(shelf_list *shelves)
{
    for (size_t i = 0; i < shelves->count; i++)
        ARRAY_FREE(shelves->items[i].members);
    ARRAY_FREE(*shelves);
}
