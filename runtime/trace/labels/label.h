/* A rank's place in a parallel layout, and how that is shown and sorted. */
#ifndef RANKWEAVE_TRACE_LABELS_LABEL_H
#define RANKWEAVE_TRACE_LABELS_LABEL_H

#include <stdbool.h>
#include <stdint.h>

/* In the order in which a label shows them. */
enum axis {
    AXIS_TP,
    AXIS_CP,
    AXIS_DP,
    AXIS_PP,
    AXIS_EP,
    AXIS_COUNT
};

enum {
    LABEL_UNKNOWN = -1,
    LABEL_TEXT_SIZE = 80
};

struct label {
    int32_t coordinate[AXIS_COUNT];
};

/* A label with no known axis. */
struct label label_none(void);

struct process;

/* That of a rank from a trace. */
struct label label_stored_in(const struct process *process);

/* "tp", "cp", ... */
const char *axis_name(enum axis axis);

/* The axis that a communicator or process group of this name runs along, or AXIS_COUNT. */
enum axis axis_of_group_name(const char *given);

/* Writes "[TP01-DP00]", or "" when no axis is known. `largest` holds each axis's largest
 * coordinate in the job, so that all labels are equally wide and sort as text. */
void label_format(const struct label *label, const struct label *largest,
                  char text[LABEL_TEXT_SIZE]);

/* A non-negative key that orders ranks by (dp, ep, pp, cp, tp), and then, as far as 31 bits
 * allow, by rank. */
int32_t label_sort_index(const struct label *label, const struct label *largest, int32_t rank,
                         int32_t world_size);

#endif
