/* The process's sites, which outlast a session, and the filter on their categories. */
#ifndef RANKWEAVE_RECORD_SITES_H
#define RANKWEAVE_RECORD_SITES_H

#include <rankweave.h>

#include "base/compiler.h"
#include "spool/format/spool_format.h"

#include <stdbool.h>

struct known_site {
    rankweave_site site;
    struct known_site *next_in_bucket, *older;
    uint64_t hash;
    bool has_default_category;
    /* For a call, which is named after recording. */
    uint64_t location;
    uint32_t stack;
    struct meaning meaning;
    /* For a series of frames. */
    int64_t frame_start_ns, frame_count;
    uint32_t frame_generation;
    char texts[];
};

/* Takes no lock if the site is known. Past the limit, or out of memory, it gives one without a
 * name. */
struct known_site *sites_find(const rankweave_site *contents);

/* The same for a site with no place in the source. */
uint32_t sites_id_of_name(const char *name, const char *category);

/* Interns the site on first use. */
uint32_t sites_id(rankweave_site *site) PRIVATE_EXPORT(sites_id);

/* The site of a call from this location, which may be unknown, with this stack, or 0. */
uint32_t sites_id_of_call(const char *name, const char *category, struct meaning meaning,
                          uint64_t location, uint32_t stack) PRIVATE_EXPORT(sites_id_of_call);

/* The same for a call whose function, file and line are known already. */
uint32_t sites_id_of_placed_call(const rankweave_site *contents, struct meaning meaning)
    PRIVATE_EXPORT(sites_id_of_placed_call);

bool sites_is_shown(uint32_t id) PRIVATE_EXPORT(sites_is_shown);

/* Call these with the session lock held. */
void sites_define_all(void);
/* False if the list is too long. */
MUST_CHECK bool sites_set_categories(const char *list);
/* Hides all of the program's own sites, or ends that. */
void sites_mute(bool is_muted);
const char *sites_categories(void);
bool sites_are_filtered(void);

#endif
