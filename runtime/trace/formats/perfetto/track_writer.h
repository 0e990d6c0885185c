/* Describes processes, threads and counters, each once in a stretch. */
#ifndef RANKWEAVE_TRACE_FORMATS_PERFETTO_TRACK_WRITER_H
#define RANKWEAVE_TRACE_FORMATS_PERFETTO_TRACK_WRITER_H

#include "trace/formats/perfetto/encoder.h"

/* Async events go on their process's track, and Perfetto makes tracks for them by their ids. */
uint64_t uuid_of_thread(const struct stream_setup *setup, uint32_t thread);

/* Tells Perfetto to follow our order of processes and threads. */
void write_ordering(struct stream *stream);
void write_process_track(struct stream *stream, const struct shown_process *shown);
void write_thread_track(struct stream *stream, uint32_t thread);

/* Writes each number of a counter event to the track of its series. May start new stretches. */
void write_counter_values(struct stream *stream, const struct event *event, const char *name);
/* Returns its uuid. */
uint64_t write_thread_time_track(struct stream *stream, uint32_t thread);

#endif
