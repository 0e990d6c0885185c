#include "trace/formats/formats.h"

#include "trace/formats/json/json_import.h"
#include "trace/formats/json/json_writer.h"
#include "trace/formats/json/source.h"
#include "trace/formats/native/native_trace.h"
#include "trace/formats/native/native_writer.h"
#include "trace/formats/perfetto/frame.h"
#include "trace/formats/perfetto/perfetto_reader.h"
#include "trace/formats/perfetto/perfetto_writer.h"

#include <unistd.h>

/* Anything else in gzip is left for the JSON reader to refuse, since that names damage too. */
static bool is_json(const struct file_start *start)
{
    return start->is_gzip || json_may_start_with(start->bytes, start->size);
}

static bool is_our_json(const struct file_start *start)
{
    return json_starts_like_ours(start->bytes, start->size);
}

static bool is_perfetto(const struct file_start *start)
{
    return perfetto_is_trace(start->bytes, start->size);
}

static bool is_our_perfetto(const struct file_start *start)
{
    return !start->is_gzip && start->size >= FRAME_HEAD_SIZE &&
           is_frame_head((const unsigned char *)start->bytes);
}

static enum json_outcome import_perfetto(int fd, const char *path, struct import *import,
                                         const struct json_handler *observer,
                                         struct json_findings *findings, char error[ERROR_SIZE])
{
    (void)findings;
    return perfetto_read(fd, path, import, observer, error) ? JSON_READ : JSON_FAILED;
}

static bool is_native(const struct file_start *start)
{
    return !start->is_gzip && native_is_trace(start->bytes, start->size);
}

const struct format formats[FORMAT_COUNT] = {
    [FORMAT_NONE] = {.writer = &description_writer},
    [FORMAT_JSON] = {.content = "JSON",
                     .recognises = is_json,
                     .is_ours = is_our_json,
                     .import = json_import,
                     .writer = &json_writer,
                     .array_writer = &json_array_writer,
                     .for_viewing = FORMAT_JSON_GZIP},
    [FORMAT_JSON_GZIP] = {.content = "JSON",
                          .writer = &json_writer,
                          .array_writer = &json_array_writer,
                          .is_gzip = true,
                          .for_viewing = FORMAT_JSON_GZIP},
    [FORMAT_PERFETTO] = {.content = "uncompressed packets",
                         .other_ending = ".perfetto-trace",
                         .recognises = is_perfetto,
                         .is_ours = is_our_perfetto,
                         .import = import_perfetto,
                         .writer = &perfetto_writer,
                         .for_viewing = FORMAT_PERFETTO},
    [FORMAT_NATIVE] = {.content = "columns",
                       .recognises = is_native,
                       .is_ours = is_native,
                       .open = native_trace_open,
                       .close = native_trace_close,
                       .writer = &native_writer,
                       .for_viewing = FORMAT_JSON_GZIP},
};

/* JSON has the loosest test, so the rows are tried from the last to the first. */
struct recognised_file format_recognise(int fd)
{
    struct source source = {.fd = fd};
    char bytes[PERFETTO_PROBE_SIZE];
    size_t size = lseek(fd, 0, SEEK_SET) == 0 ? source_read(&source, bytes, sizeof bytes) : 0;
    struct file_start start = {bytes, size, source.inflater};
    enum trace_format format = FORMAT_COUNT - 1;

    source_close(&source);
    lseek(fd, 0, SEEK_SET);
    while (format && !(formats[format].recognises && formats[format].recognises(&start)))
        format--;
    return (struct recognised_file){format, format && formats[format].is_ours(&start)};
}
