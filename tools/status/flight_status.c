#include "status/flight_status.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/notice.h"
#include "base/wording.h"
#include "status/flight_diagnosis.h"
#include "status/status_json.h"
#include "terminal/printing.h"
#include "trace/json_text/json_values.h"

#include <stdio.h>

enum {
    DESCRIPTION_SIZE = 512
};

static json_t *json_of_rank(const struct flight_waits *waits, int32_t rank)
{
    const struct flight_dumps *dumps = waits->dumps;
    const struct flight_place *place = &waits->places[rank];
    const struct flight_entry *entry = place->entry;
    bool has_site = entry && entry->file;
    rank_list targets = entry ? place->wait->targets : (rank_list){0};
    enum rank_state state = !dumps->ranks.items[rank].has_dump ? RANK_MISSING
                            : entry                            ? RANK_WAITING
                                                               : RANK_RUNNING;

    targets.count = MIN(targets.count, LISTED_TARGET_LIMIT);
    return json_pack("{si ss sn so so so so so sn s[] so so}", "rank", rank, "state",
                     rank_state_name(state), "host", "call",
                     entry ? any_string(entry->name) : json_null(), "function",
                     has_site ? any_string(entry->function) : json_null(), "file",
                     has_site ? any_string(entry->file) : json_null(), "line",
                     has_site ? json_integer(entry->line) : json_null(), "comm",
                     entry ? any_string(dumps->groups.items[entry->group].title) : json_null(),
                     "for_ns", "spans", "waits_on", json_of_ranks(&targets), "number",
                     known_or_null(entry && !entry->is_message ? entry->number : UNKNOWN));
}

static bool print_json(const struct flight_waits *waits, const struct diagnosis *diagnosis)
{
    json_t *ranks = json_array();

    for (size_t rank = 0; rank < waits->dumps->ranks.count; rank++)
        ranks = with_item(ranks, json_of_rank(waits, (int32_t)rank));
    return status_print_json_of(json_null(), ranks, diagnosis, &(struct losses){0});
}

/* Ranks that are alike are printed together. */
struct rank_line {
    const char *description;
    const struct flight_place *place;
    rank_list ranks;
};

static void describe(const struct flight_waits *waits, size_t rank, char text[DESCRIPTION_SIZE])
{
    const struct flight_rank *own = &waits->dumps->ranks.items[rank];
    const struct flight_entry *entry = waits->places[rank].entry;
    const char *state = !entry                        ? "in no recorded operation, after"
                        : flight_entry_is_open(entry) ? "waiting in"
                                                      : "last seen in";

    if (own->entries.count)
        snprintf(
            text, DESCRIPTION_SIZE, "%s %s", state,
            flight_entry_title(waits->dumps, entry ?: &own->entries.items[own->entries.count - 1])
                .text);
    else
        snprintf(text, DESCRIPTION_SIZE, "%s",
                 own->has_dump ? "has recorded no operation" : "missing; it left no dump here");
}

static void print_rank_line(const struct rank_line *line)
{
    const struct flight_entry *entry = line->place->entry;
    const rank_list *targets = entry ? &line->place->wait->targets : NULL;

    print_line("%s: %s", ranks_named(line->ranks.items, line->ranks.count).text, line->description);
    if (entry && entry->file)
        print_line("    called from: %s (%s:%lld)", entry->function, path_file_name(entry->file),
                   (long long)entry->line);
    if (targets && targets->count)
        print_line("    waits on: %s", ranks_named(targets->items, targets->count).text);
}

static bool print_text(const struct flight_waits *waits, const struct diagnosis *diagnosis)
{
    ARRAY(struct rank_line) lines = {0};
    struct string_table descriptions = {0};
    bool has_memory = true;

    for (size_t rank = 0; has_memory && rank < waits->dumps->ranks.count; rank++) {
        const struct flight_place *place = &waits->places[rank];
        char text[DESCRIPTION_SIZE];

        describe(waits, rank, text);
        uint64_t site = place->entry
                            ? hash_add((uintptr_t)place->entry->file, (uint64_t)place->entry->line)
                            : 0;
        const struct string_entry *alike =
            string_table_add(&descriptions, hash_add(site, (uintptr_t)place->wait), text);

        has_memory = alike &&
                     (alike->number < lines.count ||
                      ARRAY_PUSH(lines, (struct rank_line){alike->text, place, {0}})) &&
                     ARRAY_PUSH(lines.items[alike->number].ranks, (int32_t)rank);
    }
    print_line("%s, as PyTorch's flight recorder saw them",
               counted(waits->dumps->ranks.count, "rank").text);
    for (size_t i = 0; i < lines.count; i++) {
        if (has_memory)
            print_rank_line(&lines.items[i]);
        ARRAY_FREE(lines.items[i].ranks);
    }
    putchar('\n');
    print_line("%s", diagnosis->text);
    ARRAY_FREE(lines);
    string_table_free(&descriptions);
    return has_memory;
}

bool flight_status_print(const flight_file_list *files, bool as_json)
{
    struct flight_dumps dumps = {0};
    struct flight_waits waits = {0};
    struct diagnosis diagnosis = {0};
    bool was_read = flight_dumps_read(&dumps, files);
    bool printed = was_read && flight_waits_find(&waits, &dumps) &&
                   flight_diagnose(&waits, &diagnosis) &&
                   (as_json ? print_json : print_text)(&waits, &diagnosis);

    if (was_read && !printed)
        notice(OUT_OF_MEMORY);
    ARRAY_FREE(diagnosis.culprits);
    flight_waits_free(&waits);
    flight_dumps_free(&dumps);
    return printed && fflush(stdout) == 0;
}
