#include "mpi/calls/comms.h"

#include "base/hash.h"
#include "base/map.h"
#include "record/session/session.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct known_comm *comm_buckets[1 << COMM_BUCKET_BITS];
struct known_comm unknown_comm;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct map connections; /* how many were made before, by members and tag */

void comm_forget(uintptr_t handle)
{
    struct known_comm *comm = comm_find(handle);

    /* MPI refuses to free the predefined ones. */
    if (comm != &unknown_comm && handle != (uintptr_t)MPI_COMM_WORLD &&
        handle != (uintptr_t)MPI_COMM_SELF)
        __atomic_store_n(&comm->handle, 0, __ATOMIC_RELEASE);
}

static void publish(uintptr_t handle, const struct known_comm *facts)
{
    const size_t first_fact = offsetof(struct known_comm, index);
    struct known_comm **bucket = comm_bucket(handle), *comm;
    int saved_errno = errno;

    comm_forget(handle);
    pthread_mutex_lock(&mutex);
    for (comm = *bucket; comm && __atomic_load_n(&comm->handle, __ATOMIC_ACQUIRE);)
        comm = comm->next;
    if (!comm && (comm = calloc(1, sizeof *comm))) {
        comm->next = *bucket;
        __atomic_store_n(bucket, comm, __ATOMIC_RELEASE);
    }
    if (comm) {
        memcpy((char *)comm + first_fact, (const char *)facts + first_fact,
               sizeof *comm - first_fact);
        __atomic_store_n(&comm->handle, handle, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&mutex);
    errno = saved_errno;
}

static void define(uintptr_t handle, struct known_comm facts, uint64_t id, enum comm_kind kind)
{
    facts.index = session_number_comm();
    facts.id = id;
    facts.collectives = facts.children = facts.windows_and_files = 0;
    session_define(BLOCK_COMM,
                   &(struct comm_block){id, facts.index, facts.group.index,
                                        facts.remote_group.index, facts.rank},
                   &(uint8_t){(uint8_t)kind}, 1);
    publish(handle, &facts);
}

static void add(MPI_Comm handle, struct known_comm facts, uint64_t id)
{
    define((uintptr_t)handle, facts, id, COMM_OF_MPI);
}

/* Short enough to be exact as a JavaScript number. */
static uint64_t derived_id(uint64_t hash)
{
    return MAX(hash >> (64 - COMM_ID_BITS), COMM_ID_SELF + 1);
}

static struct known_comm ask_mpi_about(MPI_Comm handle)
{
    struct known_comm facts = {0};
    int is_inter = 0, saved_errno = errno;
    MPI_Group group;

    REAL(Comm_rank)(handle, &facts.rank);
    REAL(Comm_test_inter)(handle, &is_inter);
    if (REAL(Comm_group)(handle, &group) == MPI_SUCCESS)
        facts.group = group_take(group);
    if (is_inter && REAL(Comm_remote_group)(handle, &group) == MPI_SUCCESS)
        facts.remote_group = group_take(group);
    facts.size = facts.group.size;
    facts.peers = is_inter ? facts.remote_group.size : facts.size;
    errno = saved_errno;
    return facts;
}

/* A sum, since the two sides of an intercommunicator see its groups the other way round. */
static uint64_t members_hash(const struct known_comm *comm)
{
    return comm->group.hash + comm->remote_group.hash;
}

static uint64_t child_id(struct known_comm *parent, const struct known_comm *child)
{
    return derived_id(hash_add(hash_add(parent->id, parent->children), members_hash(child)));
}

void comms_start(void)
{
    MPI_Comm parent = MPI_COMM_NULL;

    add(MPI_COMM_WORLD, ask_mpi_about(MPI_COMM_WORLD), COMM_ID_WORLD);
    add(MPI_COMM_SELF, ask_mpi_about(MPI_COMM_SELF), COMM_ID_SELF);
    REAL(Comm_get_parent)(&parent);
    comm_add_connected(parent, 0);
}

/* After MPI_Comm_idup, MPI may not be asked about the new one yet. */
void comm_add_duplicate(MPI_Comm parent_handle, MPI_Comm made)
{
    struct known_comm *parent = comm_find((uintptr_t)parent_handle);

    if (parent == &unknown_comm)
        return;
    parent->children++;
    if (made != MPI_COMM_NULL)
        add(made, *parent, child_id(parent, parent));
}

void comm_add_child(MPI_Comm parent_handle, MPI_Comm made)
{
    struct known_comm *parent = comm_find((uintptr_t)parent_handle);

    if (parent == &unknown_comm)
        return;
    parent->children++;
    if (made == MPI_COMM_NULL)
        return;
    struct known_comm facts = ask_mpi_about(made);
    add(made, facts, child_id(parent, &facts));
}

void comm_add_connected(MPI_Comm made, uint64_t tag)
{
    if (made == MPI_COMM_NULL)
        return;
    struct known_comm facts = ask_mpi_about(made);
    uint64_t key = hash_add(members_hash(&facts), tag);

    pthread_mutex_lock(&mutex);
    uint64_t *made_before = map_insert(&connections, key);
    uint64_t number = made_before ? ++*made_before : 0;
    pthread_mutex_unlock(&mutex);
    if (number)
        add(made, facts, derived_id(hash_add(key, number)));
}

/* They have a count of their own, so that a file which opens on only some members shifts the id of
 * no communicator. */
void comm_add_window_or_file(MPI_Comm parent_handle, uintptr_t made, enum comm_kind kind)
{
    struct known_comm *parent = comm_find((uintptr_t)parent_handle);

    if (parent == &unknown_comm)
        return;
    uint64_t place = hash_add(hash_add(parent->id, kind), ++parent->windows_and_files);
    define(made, *parent, derived_id(hash_add(place, members_hash(parent))), kind);
}

void comm_set_name(uintptr_t handle, const char *name)
{
    struct comm_name_block block = {.comm = comm_find(handle)->index};
    size_t length = strnlen(name, sizeof block.name - 1);

    /* MPI ignores trailing blanks, and Fortran adds them. */
    while (length && name[length - 1] == ' ')
        length--;
    memcpy(block.name, name, length);
    session_define(BLOCK_COMM_NAME, &block, NULL, 0);
}
