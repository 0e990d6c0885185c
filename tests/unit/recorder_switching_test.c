/* Switches tracing on and off, drains and filters, while other threads record. For the thread
 * sanitizer above all. */
#include <rankweave.h>
#include <rankweave_pthread.h>

#include "support/check.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    THREADS = 3,
    ROUNDS = 8
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long laps[THREADS];
static bool stops;

static void *record(void *own_laps)
{
    rankweave_set_thread_name("worker");
    while (!__atomic_load_n(&stops, __ATOMIC_RELAXED)) {
        {
            RANKWEAVE_SPAN("lap");
            RANKWEAVE_ARGS(rankweave_string("key", "value"));
            rankweave_mutex_lock(&mutex, "mutex");
            rankweave_frame(NULL);
            rankweave_mutex_unlock(&mutex, "mutex");
        }
        __atomic_fetch_add((long *)own_laps, 1, __ATOMIC_RELEASE);
        usleep(100);
    }
    return NULL;
}

static void await_a_whole_lap_of_each(void)
{
    for (int i = 0; i < THREADS; i++)
        for (long before = __atomic_load_n(&laps[i], __ATOMIC_ACQUIRE);
             __atomic_load_n(&laps[i], __ATOMIC_ACQUIRE) < before + 2;)
            usleep(100);
}

static int occurrences(const char *text, const char *part)
{
    int count = 0;

    for (; text && (text = strstr(text, part)); text++)
        count++;
    return count;
}

int main(void)
{
    char path[] = "switching-XXXXXX.json";
    pthread_t threads[THREADS];

    close(mkstemps(path, 5));
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, record, &laps[i]);
    for (int round = 0; round < ROUNDS; round++) {
        CHECK_EQ(rankweave_enable(path), 0);
        rankweave_set_categories(round % 2 ? "-lock*" : NULL);
        await_a_whole_lap_of_each();
        char *events = rankweave_drain();
        CHECK_EQ(occurrences(events, "\"name\":\"worker\""), THREADS);
        CHECK(occurrences(events, "\"name\":\"lap\"") >= THREADS);
        free(events);
        CHECK_EQ(rankweave_flush(), 0);
        CHECK_EQ(rankweave_disable(), 0);
    }
    __atomic_store_n(&stops, true, __ATOMIC_RELAXED);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK_EQ(unlink(path), 0);
    return check_result();
}
