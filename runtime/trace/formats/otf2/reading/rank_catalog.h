/* Gives a rank the sites and communicators that its records use. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_RANK_CATALOG_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_RANK_CATALOG_H

#include "trace/formats/otf2/reading/attribute_reading.h"
#include "trace/formats/otf2/reading/translation.h"

#define MEASUREMENT_CATEGORY "measurement"

/* The extras tell where it is entered from. */
uint32_t site_of_region(struct translation *translation, OTF2_RegionRef region,
                        const struct record_extras *extras);
/* The last `cut` bytes of the member's name are no part of the site's. */
uint32_t site_of_metric(struct translation *translation, OTF2_MetricMemberRef member, size_t cut);
/* For what the tracer itself did. `name` is a constant. */
uint32_t site_of_measurement(struct translation *translation, const char *name,
                             struct meaning meaning);

/* A communicator or a window, as a record uses it. */
struct used_comm {
    uint32_t index;       /* 0 if it is not defined, or is none of MPI's */
    bool has_world_ranks; /* in its records */
};

/* It takes NULL too. */
struct used_comm use_comm(struct translation *translation,
                          const struct comm_definition *definition);
/* The world rank that a record means by `rank`, or UNKNOWN. */
int32_t world_rank_in(const struct translation *translation, struct used_comm comm, uint32_t rank);

#endif
