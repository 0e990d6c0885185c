/* This process's spool: where it goes, how large it may grow, and what happens when it cannot.
 * Call these with the session lock held. */
#ifndef RANKWEAVE_RECORD_SPOOL_H
#define RANKWEAVE_RECORD_SPOOL_H

#include "record/state.h"
#include "spool/format/spool_format.h"

/* A new family gets its roster beside this spool. */
void spool_open(const struct identity *identity, bool is_new_family);
MUST_CHECK bool spool_choose_path(const struct identity *identity, char path[PATH_MAX]);
void spool_identify(const struct identity *identity);
/* These two are false if the block could not be written. The spool has then stopped. */
bool spool_define(enum block_type type, const void *head, const void *tail, size_t tail_size);
bool spool_set_property(const char *key, const char *value);

/* The name under which spools describe the process: the executable's, unless another is set. */
const char *spool_program(void);
void spool_set_program(const char *name);
void spool_relate_steady_time(void);
/* Lets a reader see that the process has lived until now, and convert all times so far. */
void spool_note_time(void);

bool spool_has_room(size_t size);

/* On failure these warn, once per process. */
MUST_CHECK struct ring *spool_new_ring(void);
MUST_CHECK bool spool_append_events(const struct ring *ring);

/* Whether threads should call the next one now and then, for the spool's own work. It may use
 * malloc() only if `is_good_moment`, or if the spool would otherwise run out of room. */
bool spool_wants_pauses(void);
void spool_pause(bool is_good_moment);

struct spool_traffic {
    uint64_t bytes_read, bytes_written;
    bool has_overwritten;
};

struct spool_traffic spool_traffic(void);

/* Opens the last of the allowance. True if the spool had stopped, and so may lack facts. */
bool spool_begin_closing(const struct identity *identity);
/* Marks the spool complete and returns its descriptor, or -1. */
int spool_finish(void);

uint64_t spool_size(void);

/* "" if there is no spool. */
const char *spool_path(void);

/* Whether a process that this one descends from has a spool of the same rank. */
bool spool_has_recording_ancestor(void);
/* -1 if there is none. */
int spool_descriptor(void);
/* How many of the folders that enclose it are ours to remove. */
int spool_own_folders(const struct identity *identity) PRIVATE_EXPORT(spool_own_folders);
void spool_delete(const struct identity *identity);

/* Forgets the spool without touching it. */
void spool_abandon(bool is_forked_child);

#endif
