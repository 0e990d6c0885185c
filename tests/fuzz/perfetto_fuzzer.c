/* The input is a Perfetto trace. Seeds with plain packets let mutations reach past the checksums.
 * Whatever is made of it must be written to a trace that reads back without a fault. */
#include "base/files.h"
#include "exercise.h"
#include "trace/formats/perfetto/perfetto_reader.h"
#include "trace/pipeline/pipeline.h"
#include "trace/team/thread_team.h"

#include <unistd.h>

static bool add_event(void *import, struct import_event *event)
{
    if (event->details && !details_are_valid(event->details->bytes, event->details->size))
        abort();
    return import_add(import, event);
}

static bool add_description(void *import, const char *value, size_t size)
{
    return import_describe(import, value, size);
}

static void run_pipeline(struct team *team, void *input)
{
    struct summary summary = {0};
    char error[ERROR_SIZE];

    if (!pipeline_run(team, input, &summary, error))
        abort();
}

static void write_and_read_back(struct reader *reader, enum trace_format format)
{
    struct pipeline_input input = {.readers = &reader,
                                   .reader_count = 1,
                                   .output_fd = scratch_file(),
                                   .format = format,
                                   .id = "",
                                   .layout = ""};
    struct perfetto_findings packets;
    struct json_findings text;

    reader->process.rank = 0;
    reader->rewind(reader);
    IGNORE(thread_team_run(&(struct team){.size = 1, .world_size = 1}, run_pipeline, &input));
    lseek(input.output_fd, 0, SEEK_SET);
    if (format == FORMAT_PERFETTO
            ? perfetto_scan(input.output_fd, NULL, &packets) != JSON_READ || packets.damaged ||
                  packets.cut || packets.omitted[OMITS_OTHER_PACKETS]
            : json_read_file(input.output_fd, NULL, &text) != JSON_READ || text.cut.reason)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct import *import = import_new();
    struct perfetto_findings findings;
    reader_list readers = {0};
    char error[ERROR_SIZE];
    int fd = scratch_file();

    import_take_as_file(import);
    perfetto_is_trace(data, size);
    IGNORE(file_write(fd, data, size, 0));
    lseek(fd, 0, SEEK_SET);
    perfetto_scan(fd, &(struct json_handler){import, add_event, .description = add_description},
                  &findings);
    /* The rest takes most of the time, so only some inputs go on. */
    if (size % 8 != 0)
        import_free(import);
    else if (!import_finish(import, &readers, error) && readers.count)
        abort();
    for (size_t i = 0; i < readers.count; i++) {
        if (i < FUZZED_RANK_LIMIT)
            write_and_read_back(readers.items[i], size % 32 ? FORMAT_PERFETTO : FORMAT_JSON);
        readers.items[i]->close(readers.items[i]);
    }
    ARRAY_FREE(readers);
    return 0;
}
