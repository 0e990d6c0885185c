/* The end of an import. */
#include "base/files.h"
#include "trace/import/described.h"
#include "trace/import/described_ranks.h"
#include "trace/import/foreign.h"
#include "trace/import/pairing.h"
#include "trace/import/tape_reader.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define STRAY_GAP_NS (INT64_C(3600) * 1000000000)

/* Profilers write time 0 for an event whose time they lost. It is told from a true 0 by a gap that
 * is long both by itself and beside the rest of the trace. */
static void place_time_zero(struct import *import)
{
    struct import_totals *totals = &import->totals;
    int64_t gap_ns = totals->first_ns - import->last_from_zero_ns;

    if (!import->has_time_zero)
        return;
    import->time_zero_is_stray = !totals->is_described && gap_ns > STRAY_GAP_NS &&
                                 gap_ns / 10 > totals->last_ns - totals->first_ns &&
                                 import->last_from_zero_ns < RECORD_TIME_LIMIT - totals->first_ns;
    if (!import->time_zero_is_stray)
        totals->first_ns = MIN(totals->first_ns, 0);
    totals->last_ns = MAX(totals->last_ns, import->last_from_zero_ns +
                                               (import->time_zero_is_stray ? totals->first_ns : 0));
}

static bool open_readers(struct import *import, reader_list *readers)
{
    size_t known = readers->count;

    if (!ARRAY_RESERVE(*readers, known + import->outputs.count))
        return false;
    import->outputs.items[0].process.damaged_blocks = import->damaged_blocks;
    import->outputs.items[0].process.first_damage_offset = import->first_damage_offset;
    for (size_t i = 0; i < import->outputs.count; i++) {
        struct reader *reader = tape_reader_open(import, &import->outputs.items[i]);

        if (!reader) {
            while (readers->count > known) {
                reader = readers->items[--readers->count];
                reader->close(reader);
            }
            errno = ENOMEM;
            return false;
        }
        readers->items[readers->count++] = reader;
    }
    return true;
}

static void explain(int number, char error[ERROR_SIZE])
{
    if (number == ENOMEM)
        snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
    else if (number == E2BIG)
        snprintf(error, ERROR_SIZE, "its events have more than %d different names", SITE_LIMIT - 1);
    else
        snprintf(error, ERROR_SIZE,
                 "cannot sort its events in %s: %s; set TMPDIR to a folder with enough room",
                 temporary_folder(), strerror(number));
}

/* The events of several traces in one file, or of one whose description we cannot use, are still
 * worth having. They are read as foreign. */
static bool load_description(struct import *import, json_t **run)
{
    if (import->description_count != 1)
        return true;
    errno = 0;
    *run = json_loadb(import->description.items, import->description.count, 0, NULL);
    if (!*run && errno == ENOMEM)
        return false;
    ARRAY_FREE(import->description);
    import->totals.is_described = description_is_usable(*run);
    if (import->totals.is_described)
        import->event_format = MAX(json_integer_value(json_object_get(*run, "event_format")), 1);
    else
        import_note_damage(import, 0);
    return true;
}

static bool write_tapes(struct import *import)
{
    json_t *run = NULL;

    if (!load_description(import, &run))
        return false;
    place_time_zero(import);
    bool written =
        pair_records(import) && (import->totals.is_described ? translate_described(import, run)
                                                             : translate_foreign(import));
    json_decref(run);
    return written;
}

bool import_finish(struct import *import, reader_list *readers, char error[ERROR_SIZE])
{
    int number = import->error;

    if (!number && !(write_tapes(import) && open_readers(import, readers)))
        number = errno ? errno : EIO;
    if (number)
        explain(number, error);
    import_free(import);
    return !number;
}

void import_free(struct import *import)
{
    if (!import)
        return;
    for (size_t i = 0; i < import->outputs.count; i++) {
        process_free(&import->outputs.items[i].process);
        tape_writer_free(&import->outputs.items[i].events);
    }
    ARRAY_FREE(import->outputs);
    ARRAY_FREE(import->description);
    ARRAY_FREE(import->draft);
    ARRAY_FREE(import->without_meaning);
    sorter_free(&import->unpaired);
    sorter_free(&import->whole);
    details_store_free(&import->store);
    catalog_free(&import->catalog);
    import_space_release(import->space);
    free(import);
}
