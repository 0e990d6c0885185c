/* The tracks and sites of a spool's samples, which a reader must know before its first event. */
#ifndef RANKWEAVE_TRACE_SOURCES_SAMPLES_CATALOG_H
#define RANKWEAVE_TRACE_SOURCES_SAMPLES_CATALOG_H

#include "base/map.h"
#include "spool/format/sample_format.h"
#include "spool/reader/cursor.h"

/* The sites of the states have the numbers of enum sampler_kind. */
enum {
    SITE_CPU_USE = SAMPLER_BLOCKED + 1,
    SITE_RESIDENT_MEMORY
};

/* A record of the sampler's, whose sizes have been checked. */
struct sampler_note {
    enum sampler_kind kind;
    struct sampler_record head;
    const unsigned char *tail;
    size_t tail_size;
    /* Of a sample: */
    const unsigned char *locations;
    size_t location_count;
};

/* False if the record is no such note. */
bool sampler_note_of(const struct record *record, struct sampler_note *note);
uint64_t sampler_note_location(const struct sampler_note *note, size_t index);

/* What a location stands for. */
struct place {
    size_t first_site, site_count; /* in `frame_sites`, outermost first */
    uint32_t sample_site, line;
    const char *file;
};

#define NO_TRACK UINT32_MAX

struct sampled_thread {
    int32_t system_id;
    uint32_t samples_track, scheduling_track;
    char name[16];
};

struct sample_catalog {
    struct process *process;
    ARRAY(struct sampled_thread) threads;
    ARRAY(struct place) places;
    ARRAY(uint32_t) frame_sites;
    ARRAY(const char *) images; /* by site; NULL for none */
    /* Each holds 1 more than an index. */
    struct map thread_numbers, place_numbers, site_numbers;
};

/* Reads all of `file`, and defines the tracks and sites in `process`. Counters go on track 0,
 * and all tracks belong to subprocess 1. False when memory runs out. */
MUST_CHECK bool sample_catalog_make(struct sample_catalog *catalog, struct spool_file *file,
                                    struct process *process);
void sample_catalog_free(struct sample_catalog *catalog);

/* NULL if it was not there when the catalog was made. */
const struct sampled_thread *sample_catalog_thread(const struct sample_catalog *catalog,
                                                   int32_t system_id);
const struct place *sample_catalog_place(const struct sample_catalog *catalog, uint64_t location);

#endif
