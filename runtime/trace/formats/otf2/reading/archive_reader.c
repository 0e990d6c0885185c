#include "trace/formats/otf2/reading/archive_reader.h"

#include "base/wording.h"
#include "trace/formats/otf2/reading/archive_opening.h"
#include "trace/formats/otf2/reading/definition_reading.h"
#include "trace/formats/otf2/reading/rank_description.h"
#include "trace/formats/otf2/reading/record_reading.h"
#include "trace/formats/otf2/reading/sender_guessing.h"
#include "trace/formats/otf2/reading/slice_translation.h"
#include "trace/team/parallel.h"

#include <string.h>
#include <unistd.h>

struct archive_reading {
    struct archive_definitions definitions;
    archive_rank_list ranks;
    bool needs_local_definitions;
    struct event_file *files[THREAD_LIMIT];
    read_rank_list present;
    bool *has_receives; /* by rank */
};

/* A writer need not make such files. But where it does, events mean something else without. */
static bool needs_local_definitions(const struct archive_definitions *definitions)
{
    char path[PATH_MAX];

    for (size_t i = 0; i < definitions->locations.all.count; i++) {
        const struct location_definition *location = definitions->locations.all.items[i];

        location_path(&definitions->paths, location->reference, "def", path);
        if (access(path, F_OK) == 0)
            return true;
    }
    return definitions->creator && strstr(definitions->creator, "Score-P");
}

static bool read_rank(void *context, size_t index, size_t worker)
{
    struct archive_reading *reading = context;
    struct read_rank *rank = &reading->present.items[index];
    struct process *process = &rank->translated.reader.process;
    struct event_file *file = reading->files[worker] = reading->files[worker] ?: event_file_new();
    struct translation translation = {&reading->definitions, &reading->ranks.items[process->rank],
                                      process, file,
                                      .findings = {.first_ns = INT64_MAX, .last_ns = INT64_MIN}};

    describe_archive_rank(&reading->definitions, translation.rank, process);
    translation.threads = need_bytes(process->threads.count * sizeof *translation.threads);

    rank->translated.start = file->size;
    read_records(&translation, reading->needs_local_definitions);
    finish_translating(&translation);
    event_file_flush(file);
    rank->translated.events =
        (struct event_cursor){file, rank->translated.start, .end = file->size};
    rank->findings = translation.findings;
    map_free(&rank->findings.clock_samples.turns);
    rank->findings.clock_samples.turns = (struct map){0};
    reading->has_receives[process->rank] = rank->findings.receives;
    if (!reading->definitions.is_ours)
        state_findings(&reading->definitions, &rank->findings, process);
    return true;
}

static struct rank_findings sum_of_findings(const struct archive_reading *reading)
{
    struct rank_findings sum = {0};

    for (size_t i = 0; i < reading->present.count; i++) {
        const struct rank_findings *findings = &reading->present.items[i].findings;

        sum.stray_leaves += findings->stray_leaves;
        sum.samples += findings->samples;
        sum.flushes += findings->flushes;
    }
    return sum;
}

static void remark_on(const char *anchor, const struct rank_findings *sum)
{
    if (sum->stray_leaves)
        notice("%s: repaired %s that did not leave the innermost region", anchor,
               counted(sum->stray_leaves, "Leave record").text);
    if (sum->samples)
        notice("%s: left out %s of call stacks", anchor, counted(sum->samples, "sample").text);
    if (sum->flushes)
        notice("%s: the tracer held ranks up for %s; see the zone 'trace buffer flush'", anchor,
               counted(sum->flushes, "buffer write").text);
}

static void list_present_ranks(struct archive_reading *reading)
{
    reading->has_receives = need_bytes(reading->ranks.count * sizeof(bool));
    for (size_t rank = 0; rank < reading->ranks.count; rank++) {
        if (!reading->ranks.items[rank].threads.count)
            continue;
        need_memory(ARRAY_EXTEND(reading->present, reading->present.count + 1));
        struct translated_reader *translated =
            &reading->present.items[reading->present.count - 1].translated;

        translated_reader_init(translated);
        translated->has_receives = reading->has_receives;
        translated->numbers_collectives = !reading->definitions.is_ours;
        translated->reader.process.rank = (int32_t)rank;
        translated->reader.process.world_size = (int32_t)reading->ranks.count;
    }
    if (!reading->present.count)
        give_up("%s defines no location", reading->definitions.paths.definitions);
}

reader_list archive_read(const char *anchor, bool keeps_times)
{
    static struct archive_reading reading;
    reader_list readers = {0};

    definitions_read(&reading.definitions, anchor);
    reading.ranks = find_ranks(&reading.definitions);
    reading.needs_local_definitions = needs_local_definitions(&reading.definitions);
    list_present_ranks(&reading);
    need_memory(for_each_in_parallel(reading.present.count, read_rank, &reading));
    struct rank_findings sum = sum_of_findings(&reading);

    remark_on(anchor, &sum);
    place_ranks_in_time(&reading.definitions, &reading.present, keeps_times);
    guess_senders(&reading.present);
    for (size_t i = 0; i < reading.present.count; i++)
        need_memory(ARRAY_PUSH(readers, &reading.present.items[i].translated.reader));
    return readers;
}
