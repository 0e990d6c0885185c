#include "trace/assembly/assembly.h"

#include "trace/assembly/combined_reader.h"
#include "trace/assembly/unordered_events.h"
#include "trace/sources/nccl/nccl_reader.h"
#include "trace/sources/samples/samples_reader.h"
#include "trace/symbols/spool_names.h"

#include <stdio.h>
#include <string.h>

struct source_request {
    struct reader *spool;
    struct process *leader;
    const struct assembly_options *options;
    char *error; /* says OUT_OF_MEMORY, unless the source knows better */
};

static bool has_unordered_events(const struct reader *spool)
{
    return spool->process.has_unordered_events;
}

static struct reader *open_unordered_events(const struct source_request *request)
{
    return unordered_events_open(request->spool, request->options->space, request->error);
}

static bool has_samples(const struct reader *spool)
{
    return spool_has_samples(&spool->process);
}

static struct reader *open_samples(const struct source_request *request)
{
    return samples_reader_open(request->spool);
}

static struct reader *open_nccl(const struct source_request *request)
{
    return nccl_reader_open(request->spool, request->leader, request->options->nccl_progress,
                            request->options->space, request->error);
}

static const struct {
    bool (*is_in)(const struct reader *spool);
    struct reader *(*open)(const struct source_request *request);
} sources[SOURCE_COUNT] = {
    [SOURCE_UNORDERED_EVENTS] = {has_unordered_events, open_unordered_events},
    [SOURCE_SAMPLES] = {has_samples, open_samples},
    [SOURCE_NCCL] = {spool_has_nccl, open_nccl},
};

static unsigned sources_in(const struct reader *spool, unsigned wanted)
{
    unsigned found = 0;

    for (enum spool_source source = 0; source < SOURCE_COUNT; source++)
        if (wanted & SOURCE_BIT(source) && sources[source].is_in(spool))
            found |= SOURCE_BIT(source);
    return found;
}

static bool open_sources(const struct source_request *request, struct reader_part *parts,
                         size_t *part_count)
{
    unsigned found = sources_in(request->spool, request->options->sources);

    for (enum spool_source source = 0; source < SOURCE_COUNT; source++) {
        if (!(found & SOURCE_BIT(source)))
            continue;
        if (!(parts[*part_count].reader = sources[source].open(request)))
            return false;
        ++*part_count;
    }
    return true;
}

/* Makes the process's extent, which is in ticks and may begin before tick 0, include this time. */
static void include_time(struct process *process, int64_t local_ns)
{
    const struct calibration *calibration = &process->calibration;
    double since = (double)(local_ns - calibration->last_ns) / calibration_ns_per_tick(calibration);
    uint64_t ticks = calibration->last_ticks + (uint64_t)(int64_t)MAX(MIN(since, 0x1p60), -0x1p60);
    const uint64_t margin = 8; /* for rounding */

    if (process->has_wrapped && !process->kept_ticks)
        process->kept_ticks = process->first_ticks;
    if (!process->last_ticks || local_ns < process_local_ns(process, process->first_ticks))
        process->first_ticks = ticks - margin;
    if (!process->last_ticks || local_ns > process_local_ns(process, process->last_ticks))
        process->last_ticks = (ticks + margin) | 1;
}

static void include_parts(struct process *rank, const struct reader_part *parts, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const struct process *part = &parts[i].reader->process;
        const struct import_totals *totals =
            part->is_final ? import_reader_totals(parts[i].reader) : NULL;

        if (totals && totals->events > totals->metadata_events) {
            include_time(rank, totals->first_ns);
            include_time(rank, totals->last_ns);
        } else if (!totals && part->last_ticks) {
            include_time(rank, process_local_ns(part, part->first_ticks));
            include_time(rank, process_local_ns(part, part->last_ticks));
        }
    }
}

struct reader *assemble_rank(struct reader *const *family, size_t count,
                             struct assembly_options options, char error[ERROR_SIZE])
{
    struct process *leader = &family[0]->process;

    for (size_t i = 0; i < count; i++)
        family[0]->out_of_memory |= !name_spool_code(family[i]);
    if (count == 1 && !sources_in(family[0], options.sources))
        return family[0];
    struct reader_part *parts = calloc((1 + SOURCE_COUNT) * count + 1, sizeof *parts);
    struct import_space *own_space = options.space ? NULL : import_space_new(IMPORT_MEMORY_SIZE);
    struct reader *rank = NULL;
    size_t part_count = count;

    options.space = options.space ?: own_space;
    bool is_ready = parts && options.space;

    snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
    for (size_t i = 0; is_ready && i < count; i++) {
        parts[i] = (struct reader_part){family[i], i > 0};
        if (strcmp(family[i]->process.clock_name, leader->clock_name) == 0)
            family[i]->process.calibration = leader->calibration;
        is_ready = open_sources(&(struct source_request){family[i], leader, &options, error}, parts,
                                &part_count);
    }
    for (size_t i = 0; !is_ready && i < part_count; i++) {
        struct reader *part = i < count ? family[i] : parts[i].reader;
        part->close(part);
    }
    if (is_ready && (rank = combined_reader_open(parts, part_count)))
        include_parts(&rank->process, parts, part_count);
    if (own_space)
        import_space_release(own_space);
    free(parts);
    return rank;
}
