/* Those who run the pipeline or the analysis together: the ranks of a job, or the threads of a
 * command. Each of them is a member. */
#ifndef RANKWEAVE_TRACE_TEAM_TEAM_H
#define RANKWEAVE_TRACE_TEAM_TEAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PARCEL_SIZE_LIMIT = 512 * 1024,
    TEAM_VALUE_LIMIT = 16,
    LARGEST_NARROW_TEAM = 32
};

struct parcel {
    int32_t member; /* to whom it goes, or from whom it came */
    const void *data;
    size_t size;
};

/* The data is aligned for any type, if it was when sent, and is valid only during the call. */
typedef void parcel_handler(void *context, const struct parcel *parcel);

struct exchange {
    const struct parcel *parcels;
    size_t parcel_count;
    parcel_handler *handler;
    void *context;
    int64_t *values; /* each is replaced by its maximum over the team */
    int value_count; /* at least 1: agreeing on them is what ends the exchange */
};

/* What a member has sent to others and received from them. */
struct team_traffic {
    uint64_t rounds, parcels, bytes;
};

struct team {
    int32_t member;
    int32_t size;
    int32_t world_size;
    /* Who holds each rank's events, or -1 for nobody. NULL when member and rank are the same. */
    const int32_t *member_of_rank;

    /* The only way to communicate. All members call it, and it returns once each has handled the
     * parcels meant for it, those of any one sender in order. It cannot fail. */
    void (*exchange)(struct team *team, const struct exchange *exchange);
    struct team_traffic traffic;
};

/* Serves the next. */
void team_exchange_alone(struct team *team, const struct exchange *exchange);
#define TEAM_OF_ONE(ranks)                                                \
    {                                                                     \
        .size = 1, .world_size = (ranks), .exchange = team_exchange_alone \
    }

/* Calls the team's `exchange`, and counts the traffic. */
void team_exchange(struct team *team, const struct exchange *exchange);
/* For benchmarks: appends the traffic since the last call to the file that
 * RANKWEAVE_PRIVATE_TRAFFIC names, if it names one. */
void team_log_traffic(struct team *team, const char *task);

static inline int32_t team_member_of(const struct team *team, int32_t rank)
{
    if (rank < 0 || rank >= team->world_size)
        return -1;
    return team->member_of_rank ? team->member_of_rank[rank] : rank;
}

/* The member that looks after a thing which belongs to no rank, by the thing's hash. */
static inline int32_t team_home_of(const struct team *team, uint64_t hash)
{
    return (int32_t)((hash >> 32) * (uint64_t)team->size >> 32);
}

/* If all members wrote to homes all over a wide team, each would need a connection to every other.
 * So there member 0, which hears from all anyway, looks after what all ranks take part in. */
static inline bool team_is_wide(const struct team *team)
{
    return team->size > LARGEST_NARROW_TEAM;
}

static inline int32_t team_home_of_shared(const struct team *team, uint64_t hash, bool is_of_all)
{
    return is_of_all && team_is_wide(team) ? 0 : team_home_of(team, hash);
}

#endif
