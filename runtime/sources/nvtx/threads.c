#include "sources/nvtx/threads.h"

#include <rankweave.h>

#include "record/ring.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OFFER_COUNT = 1024
};

struct thread {
    uint32_t system_id;
    char name[THREAD_NAME_SIZE];
    struct range_stack *stacks[DOMAIN_LIMIT];
};

static __thread struct thread *own;
static pthread_key_t exit_key;
static bool has_exit_key;

/* A thread can only name itself in the trace, so names from others wait here, by its id. */
static struct offer {
    uint32_t system_id;
    const char *name;
} offers[OFFER_COUNT];

static void free_thread(void *unused)
{
    (void)unused;
    for (size_t i = 0; own && i < DOMAIN_LIMIT; i++)
        free(own->stacks[i]);
    free(own);
    own = NULL;
}

static void take_childs_id(void)
{
    if (own)
        own->system_id = (uint32_t)gettid();
}

__attribute__((constructor)) static void watch_threads(void)
{
    has_exit_key = pthread_key_create(&exit_key, free_thread) == 0;
    pthread_atfork(NULL, NULL, take_childs_id);
}

struct range_stack *thread_stack(const struct domain *domain)
{
    if (LIKELY(own && own->stacks[domain->number]))
        return own->stacks[domain->number];
    int saved_errno = errno;

    if (!own && (own = calloc(1, sizeof *own))) {
        own->system_id = (uint32_t)gettid();
        if (has_exit_key)
            pthread_setspecific(exit_key, own);
    }
    if (own)
        own->stacks[domain->number] = calloc(1, sizeof(struct range_stack));
    errno = saved_errno;
    return own ? own->stacks[domain->number] : NULL;
}

static void forget_names(void)
{
    *own->name = '\0';
    for (size_t i = 0; i < DOMAIN_LIMIT; i++)
        if (own->stacks[i])
            own->stacks[i]->is_named = false;
}

void thread_name_track(struct range_stack *stack, const struct domain *domain)
{
    struct offer *offer = &offers[own->system_id % OFFER_COUNT];

    if (__atomic_load_n(&offer->system_id, __ATOMIC_ACQUIRE) == own->system_id) {
        __atomic_store_n(&offer->system_id, 0, __ATOMIC_RELAXED);
        thread_set_name(own->system_id, __atomic_load_n(&offer->name, __ATOMIC_ACQUIRE));
    }
    if (stack->is_named)
        return;
    stack->is_named = true;
    if (!*own->name)
        ring_thread_name(own->name);
    snprintf(stack->track, sizeof stack->track, "%.48s %u nvtx%s%.60s", own->name, own->system_id,
             *domain->name ? " " : "", domain->name);
}

/* Programs also pass what is left of pthread_self() in 32 bits. */
void thread_set_name(uint32_t system_id, const char *name)
{
    struct offer *offer = &offers[system_id % OFFER_COUNT];

    if (system_id == (uint32_t)gettid() || system_id == (uint32_t)pthread_self()) {
        rankweave_set_thread_name(name);
        if (own)
            forget_names();
    } else {
        __atomic_store_n(&offer->name, lasting_text(name), __ATOMIC_RELEASE);
        __atomic_store_n(&offer->system_id, system_id, __ATOMIC_RELEASE);
    }
}
