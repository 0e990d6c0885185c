#include "mpi/roll/pmix_roll.h"

#include "mpi/entry/search.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What we need of the binary interface that the PMIx standard fixes. */
enum {
    PMIX_SUCCESS = 0,
    PMIX_ERR_INIT = -31,
    PMIX_TYPE_BOOL = 1,
    PMIX_TYPE_INT = 6,
    PMIX_TYPE_SCOPE = 32,
    PMIX_SCOPE_REMOTE = 2,
    PMIX_SCOPE_GLOBAL = 3,
    PMIX_KEY_SIZE = 512
};

struct pmix_proc {
    char namespace[256];
    uint32_t rank;
};

struct pmix_value {
    uint16_t type;
    union {
        bool flag;
        int integer;
        uint8_t scope;
        void *largest[3];
    };
};

struct pmix_info {
    char key[PMIX_KEY_SIZE];
    uint32_t flags;
    struct pmix_value value;
};

enum {
    PATIENCE_S = 60,
    WITNESS_LIMIT = 8
};

static const struct pmix_info only_if_at_hand = {
    "pmix.optional", 0, {PMIX_TYPE_BOOL, .flag = true}};
static const struct pmix_info from_afar = {
    "pmix.scope", 0, {PMIX_TYPE_SCOPE, .scope = PMIX_SCOPE_REMOTE}};
static const struct pmix_info with_patience = {
    "pmix.timeout", 0, {PMIX_TYPE_INT, .integer = PATIENCE_S}};

typedef int put_function(uint8_t scope, const char *key, struct pmix_value *value);
typedef int fence_function(const void *procs, size_t proc_count, const void *infos,
                           size_t info_count);
typedef int fence_nb_function(const void *procs, size_t proc_count, const void *infos,
                              size_t info_count, void *callback, void *context);

/* Of the library that our key went into. */
static struct {
    put_function *put;
    int (*commit)(void);
    int (*get)(const struct pmix_proc *proc, const char *key, const struct pmix_info *infos,
               size_t info_count, struct pmix_value **value);
} pmix;

static FAST_THREAD_LOCAL bool is_starting_mpi;
static bool is_published;
static struct pmix_proc peer;

/* Keys that the MPI has published after ours. A rank that shows one of them without ours is not
 * traced, and we need not wait to see whether ours still comes. */
static char witnesses[WITNESS_LIMIT][PMIX_KEY_SIZE];
static int witness_count;

static bool put_presence(bool is_present)
{
    struct pmix_value value = {PMIX_TYPE_BOOL, .flag = is_present};

    return pmix.put(PMIX_SCOPE_GLOBAL, ROLL_KEY, &value) == PMIX_SUCCESS;
}

static any_function *find(const char *prefix, const char *name, const void *caller)
{
    char symbol[64];

    snprintf(symbol, sizeof symbol, "%sPMIx_%s", prefix, name);
    return next_for_caller(symbol, caller);
}

/* True if the key has been put just now, and is yet to be committed. */
static bool publish_once(const char *prefix, const void *caller)
{
    if (!is_starting_mpi || pmix.put)
        return false;
    pmix.put = (put_function *)find(prefix, "Put", caller);
    pmix.commit = (__typeof__(pmix.commit))find(prefix, "Commit", caller);
    pmix.get = (__typeof__(pmix.get))find(prefix, "Get", caller);
    return is_published = pmix.put && pmix.commit && pmix.get && put_presence(true);
}

/* We leave the commit to the MPI. An earlier one would let other hosts fetch our key without its.
 */
static int put_for(const char *prefix, const void *caller, uint8_t scope, const char *key,
                   struct pmix_value *value)
{
    publish_once(prefix, caller);
    /* The launcher has its own values of the keys that PMIx reserves. */
    if (is_starting_mpi && key && strncmp(key, "pmix", 4) != 0 && witness_count < WITNESS_LIMIT)
        snprintf(witnesses[witness_count++], PMIX_KEY_SIZE, "%s", key);
    put_function *next = (put_function *)find(prefix, "Put", caller);
    return next ? next(scope, key, value) : PMIX_ERR_INIT;
}

/* A rank whose MPI has nothing to publish still joins the fence. */
static any_function *prepare_fence(const char *name, const void *caller)
{
    if (publish_once("", caller))
        is_published = pmix.commit() == PMIX_SUCCESS;
    return find("", name, caller);
}

EXPORTED put_function PMIx_Put, OPAL_MCA_PMIX3X_PMIx_Put;
EXPORTED fence_function PMIx_Fence;
EXPORTED fence_nb_function PMIx_Fence_nb;

int PMIx_Put(uint8_t scope, const char *key, struct pmix_value *value)
{
    return put_for("", __builtin_return_address(0), scope, key, value);
}

/* Its name in the PMIx that the earlier releases of Open MPI 4 carry. */
int OPAL_MCA_PMIX3X_PMIx_Put(uint8_t scope, const char *key, struct pmix_value *value)
{
    return put_for("OPAL_MCA_PMIX3X_", __builtin_return_address(0), scope, key, value);
}

int PMIx_Fence(const void *procs, size_t proc_count, const void *infos, size_t info_count)
{
    fence_function *next = (fence_function *)prepare_fence("Fence", __builtin_return_address(0));

    return next ? next(procs, proc_count, infos, info_count) : PMIX_ERR_INIT;
}

int PMIx_Fence_nb(const void *procs, size_t proc_count, const void *infos, size_t info_count,
                  void *callback, void *context)
{
    fence_nb_function *next =
        (fence_nb_function *)prepare_fence("Fence_nb", __builtin_return_address(0));

    return next ? next(procs, proc_count, infos, info_count, callback, context) : PMIX_ERR_INIT;
}

void pmix_roll_begin(void)
{
    const char *namespace = getenv("PMIX_NAMESPACE");

    is_starting_mpi = namespace;
    snprintf(peer.namespace, sizeof peer.namespace, "%s", namespace ?: "");
}

bool pmix_roll_end(void)
{
    is_starting_mpi = false;
    return is_published;
}

/* Only a plain value can be freed in the same way in all versions. Of the others, at most one for
 * each rank that we look up is lost. */
static bool get(const char *key, const struct pmix_info *directive, bool *flag)
{
    struct pmix_value *value = NULL;
    bool is_found = pmix.get(&peer, key, directive, 1, &value) == PMIX_SUCCESS && value;

    if (is_found && value->type == PMIX_TYPE_BOOL) {
        *flag = value->flag;
        free(value);
    }
    return is_found;
}

static enum roll_answer ask(const struct pmix_info *directive)
{
    bool is_present = false, has_witness = false, unused;

    if (!get(ROLL_KEY, directive, &is_present)) {
        for (int i = 0; i < witness_count && !has_witness; i++)
            has_witness = get(witnesses[i], &only_if_at_hand, &unused);
        if (!has_witness)
            return ROLL_UNKNOWN;
        /* Both may have arrived only now. */
        get(ROLL_KEY, &only_if_at_hand, &is_present);
    }
    return is_present ? ROLL_PRESENT : ROLL_ABSENT;
}

/* Asking another host for a key that it lacks is the last resort: while Open MPI 5's launcher waits
 * for it, the MPI's own requests about that rank wait too, and then fail with it. Asking for all
 * keys has no such danger, but only PMIx 5 passes that request on. */
enum roll_answer pmix_roll_look_up(int rank)
{
    bool unused;

    peer.rank = (uint32_t)rank;
    enum roll_answer answer = ask(&only_if_at_hand);
    if (answer == ROLL_UNKNOWN) {
        get(NULL, &from_afar, &unused);
        answer = ask(&only_if_at_hand);
    }
    return answer == ROLL_UNKNOWN ? ask(&with_patience) : answer;
}

void pmix_roll_withdraw(void)
{
    if (is_published && put_presence(false))
        pmix.commit();
    is_published = false;
}
