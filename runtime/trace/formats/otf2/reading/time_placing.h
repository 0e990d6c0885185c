/* Puts the ranks of an archive on one time axis, which starts at 0. */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_TIME_PLACING_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_TIME_PLACING_H

#include "trace/formats/otf2/reading/translated_reader.h"
#include "trace/formats/otf2/reading/translation.h"

struct read_rank {
    struct translated_reader translated;
    struct rank_findings findings;
};

typedef ARRAY(struct read_rank) read_rank_list;

/* The given times stay, unless they are proved wrong and `keeps_times` is not set. */
void place_ranks_in_time(const struct archive_definitions *definitions, read_rank_list *ranks,
                         bool keeps_times);

#endif
