/* Names some ranks in a sentence, by what they have in common. */
#ifndef RANKWEAVE_ANALYSIS_SUBJECTS_H
#define RANKWEAVE_ANALYSIS_SUBJECTS_H

#include "analysis/timelines/blame.h"

#include <jansson.h>

struct subject {
    const char *kind; /* "rank", "ranks", "host" or "group" */
    char text[768];
    bool is_plural;
    json_t *ranks; /* a list, which the caller owns; NULL when memory has run out */
};

/* `has` goes by rank index, and holds for some rank. */
struct subject subject_of(const struct blame *blame, const bool *has);

#endif
