/* What a program registers with NVTX: domains, and in them categories and the schemas of payloads.
 * All of it lasts for ever, is read without a lock, and is made only once for the same contents. */
#ifndef RANKWEAVE_SOURCES_NVTX_DOMAINS_H
#define RANKWEAVE_SOURCES_NVTX_DOMAINS_H

#include "spool/format/spool_format.h"

#include <stdbool.h>
#include <wchar.h>

enum {
    DOMAIN_LIMIT = 256
};

enum registration_kind {
    REGISTERED_CATEGORY,
    REGISTERED_SCHEMA
};

struct domain {
    const char *category; /* of its events */
    const char *name;     /* "" for the default one */
    uint32_t number;
    struct registration *newest;
};

/* NULL is the default domain, which also stands in for those past the limit. */
struct domain *domain_of(void *handle);
struct domain *domain_named(const char *name);

/* The value must last. A later one replaces an earlier one of the same id. False when memory runs
 * out. */
bool domain_register(struct domain *domain, enum registration_kind kind, uint64_t id, void *value);
const void *domain_look_up(const struct domain *domain, enum registration_kind kind, uint64_t id);

/* A copy that lasts, of at most SITE_TEXT_LIMIT bytes. */
const char *lasting_text(const char *text);
/* Makes UTF-8 of it, whatever the locale, and returns `text`. */
const char *narrow_text(const wchar_t *wide, char text[SITE_TEXT_LIMIT]);

#endif
