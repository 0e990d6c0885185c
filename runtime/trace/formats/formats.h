/* The table of trace formats. Their endings are in base/settings.c, since the recorder needs those
 * and must not link the formats. */
#ifndef RANKWEAVE_TRACE_FORMATS_FORMATS_H
#define RANKWEAVE_TRACE_FORMATS_FORMATS_H

#include "base/settings.h"
#include "trace/formats/json/json_reader.h"
#include "trace/output/writer.h"

/* The first bytes of a file, taken out of gzip if it is in that. */
struct file_start {
    const char *bytes;
    size_t size;
    bool is_gzip;
};

struct format {
    const char *content;      /* what a message calls it, in "3 GB of JSON" */
    const char *other_ending; /* NULL, or one that other tools give it */

    bool (*recognises)(const struct file_start *start); /* NULL if another row reads it */
    bool (*is_ours)(const struct file_start *start);    /* whether rankweave wrote it */

    /* A format whose events come in any order adds them to an import. `observer` is told of the
     * top-level keys, and by JSON also of each event. `findings` starts zeroed. `error` is set for
     * JSON_FAILED and JSON_NO_TRACE. A failure of the import is left for import_finish() to name.
     */
    enum json_outcome (*import)(int fd, const char *path, struct import *import,
                                const struct json_handler *observer, struct json_findings *findings,
                                char error[ERROR_SIZE]);
    /* A format that stores the event model gives a reader for each rank instead. Even after a
     * failure, the caller closes the readers, then `*state`, and then the descriptor. */
    bool (*open)(int fd, struct portion ranks, void **state, reader_list *readers,
                 bool *is_cut_short, char error[ERROR_SIZE]);
    void (*close)(void *state);

    const struct writer *writer;
    const struct writer *array_writer; /* NULL unless it is JSON */
    bool is_gzip;                      /* what the writer makes goes into one gzip member */
    enum trace_format for_viewing;     /* what a piece for Perfetto is best written in */
};

/* The row of FORMAT_NONE has only a writer, which writes only the run's description. */
extern const struct format formats[FORMAT_COUNT];

struct recognised_file {
    enum trace_format format; /* FORMAT_NONE if it is in none */
    bool is_ours;
};

/* By content. Leaves the descriptor at the start of the file. */
struct recognised_file format_recognise(int fd);

#endif
