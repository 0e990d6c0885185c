#include "sources/nvtx/domains.h"

#include "base/utf8.h"

#include <rankweave.h>

#include <stdio.h>
#include <stdlib.h>

#define NVTX_CATEGORY "nvtx"

struct registration {
    struct registration *older;
    enum registration_kind kind;
    uint64_t id;
    const void *value;
};

static struct domain default_domain = {NVTX_CATEGORY, "", 0, NULL};
static struct domain *domains[DOMAIN_LIMIT] = {&default_domain};

const char *lasting_text(const char *text)
{
    const char *copy = rankweave_site_for(text, NVTX_CATEGORY, NULL, NULL, 0)->name;

    return copy ? copy : "";
}

struct domain *domain_of(void *handle)
{
    return handle ? handle : &default_domain;
}

struct domain *domain_named(const char *name)
{
    char category[SITE_TEXT_LIMIT];
    struct domain *made = name && *name ? malloc(sizeof *made) : NULL, *found = NULL;

    if (!made)
        return &default_domain;
    snprintf(category, sizeof category, NVTX_CATEGORY ".%s", name);
    *made = (struct domain){lasting_text(category), lasting_text(name), 1, NULL};
    for (; made->number < DOMAIN_LIMIT; made->number++, found = NULL) {
        if (__atomic_compare_exchange_n(&domains[made->number], &found, made, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return made;
        if (found->name == made->name)
            break;
    }
    free(made);
    return domain_of(found);
}

static struct registration *find(const struct domain *domain, enum registration_kind kind,
                                 uint64_t id)
{
    struct registration *known = __atomic_load_n(&domain->newest, __ATOMIC_ACQUIRE);

    while (known && (known->kind != kind || known->id != id))
        known = known->older;
    return known;
}

bool domain_register(struct domain *domain, enum registration_kind kind, uint64_t id, void *value)
{
    struct registration *known = find(domain, kind, id);

    if (known) {
        __atomic_store_n(&known->value, value, __ATOMIC_RELEASE);
    } else if ((known = malloc(sizeof *known))) {
        *known = (struct registration){NULL, kind, id, value};
        while (!__atomic_compare_exchange_n(&domain->newest, &known->older, known, true,
                                            __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
        }
    }
    return known;
}

const void *domain_look_up(const struct domain *domain, enum registration_kind kind, uint64_t id)
{
    const struct registration *known = find(domain, kind, id);

    return known ? __atomic_load_n(&known->value, __ATOMIC_ACQUIRE) : NULL;
}

const char *narrow_text(const wchar_t *wide, char text[SITE_TEXT_LIMIT])
{
    char *at = text;

    for (; wide && *wide && at + UTF8_CHARACTER_LIMIT < text + SITE_TEXT_LIMIT; wide++)
        at = utf8_encode(at, (uint32_t)*wide);
    *at = '\0';
    return text;
}
