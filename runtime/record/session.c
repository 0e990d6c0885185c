#include "record/session.h"

#include "base/files.h"
#include "record/clock.h"
#include "record/ring.h"
#include "record/spool.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum session_state session_state;

/* Drains are brief, so a waiting thread does better to spin than to sleep. */
static pthread_mutex_t mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static struct identity identity;
static uint32_t site_count;

struct session_lock session_lock(void)
{
    struct session_lock lock = {.saved_errno = errno};
    sigset_t held;

    sigfillset(&held);
    sigdelset(&held, SIGSEGV);
    sigdelset(&held, SIGBUS);
    sigdelset(&held, SIGSYS);
    pthread_sigmask(SIG_BLOCK, &held, &lock.signal_mask);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &lock.cancel_state);
    pthread_mutex_lock(&mutex);
    return lock;
}

void session_unlock(struct session_lock lock)
{
    pthread_mutex_unlock(&mutex);
    pthread_setcancelstate(lock.cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &lock.signal_mask, NULL);
    errno = lock.saved_errno;
}

static void set_state(enum session_state state)
{
    __atomic_store_n(&session_state, state, __ATOMIC_RELEASE);
}

/* Another thread may have held the lock at the fork, and the spool is the parent's. */
static void leave_parents_session(void)
{
    if (session_state == SESSION_ARMED)
        return;
    mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    set_state(SESSION_OVER);
    ring_abandon();
    spool_abandon();
}

void session_arm(void)
{
    struct session_lock lock = session_lock();

    if (session_state == SESSION_OFF) {
        /* Taken now, because the program may change folder before its first event. */
        const char *folder = getenv(RUN_FOLDER_VARIABLE);
        if (folder ? !path_format(identity.folder, "%s", folder)
                   : !getcwd(identity.folder, sizeof identity.folder))
            memcpy(identity.folder, ".", 2);
        pthread_atfork(NULL, NULL, leave_parents_session);
        set_state(SESSION_ARMED);
    }
    session_unlock(lock);
}

const struct identity *session_identity(void)
{
    return &identity;
}

bool session_start(void)
{
    if (__atomic_load_n(&session_state, __ATOMIC_ACQUIRE) != SESSION_ARMED)
        return session_is_recording();

    struct session_lock lock = session_lock();
    if (session_state == SESSION_ARMED) {
        launcher_detect(&identity.launcher);
        settings_from_environment(&identity.settings, identity.launcher.rank <= 0);
        gethostname(identity.host, sizeof identity.host - 1);
        clock_start(identity.settings.monotonic_clock);
        spool_open(&identity);
        set_state(SESSION_RECORDING);
    }
    session_unlock(lock);
    return session_is_recording();
}

void session_identify(const struct launcher *launcher, const struct settings *settings)
{
    struct session_lock lock = session_lock();

    identity.launcher = *launcher;
    identity.settings = *settings;
    spool_identify(&identity);
    session_unlock(lock);
}

static size_t add_text(char *texts, size_t length, const char *text)
{
    size_t added = text ? strnlen(text, SITE_TEXT_LIMIT) : 0;

    if (added)
        memcpy(texts + length, text, added);
    texts[length + added] = '\0';
    return length + added + 1;
}

static void define_site(rankweave_site *site)
{
    static char texts[4 * (SITE_TEXT_LIMIT + 1)];
    struct site_block block = {.site = SITE_LIMIT - 1, .line = site->line};

    /* The last id stays undefined; all sites past the limit share it and are shown unnamed. */
    if (site_count + 2 < SITE_LIMIT) {
        block.site = ++site_count;
        size_t length = add_text(texts, 0, site->name);
        length =
            add_text(texts, length, site->category && *site->category ? site->category : "span");
        length = add_text(texts, length, site->function);
        length = add_text(texts, length, site->file);
        spool_define(BLOCK_SITE, &block, texts, length);
    }
    __atomic_store_n(&site->id, block.site, __ATOMIC_RELAXED);
}

uint32_t session_site_id(rankweave_site *site)
{
    if (!__atomic_load_n(&site->id, __ATOMIC_RELAXED)) {
        struct session_lock lock = session_lock();
        if (!site->id)
            define_site(site);
        session_unlock(lock);
    }
    return __atomic_load_n(&site->id, __ATOMIC_RELAXED);
}

void session_define(enum block_type type, const void *head, const void *tail, size_t tail_size)
{
    struct session_lock lock = session_lock();

    if (session_state == SESSION_RECORDING)
        spool_define(type, head, tail, tail_size);
    session_unlock(lock);
}

int session_stop(void)
{
    struct session_lock lock = session_lock();
    int fd = session_state == SESSION_RECORDING ? spool_finish() : -1;

    set_state(SESSION_OVER);
    ring_abandon();
    session_unlock(lock);
    return fd;
}

void session_spool_folder(char folder[PATH_MAX])
{
    struct session_lock lock = session_lock();

    path_format(folder, "%s", spool_path());
    path_to_parent(folder);
    session_unlock(lock);
}

uint64_t session_spool_size(void)
{
    struct session_lock lock = session_lock();
    uint64_t size = spool_size();

    session_unlock(lock);
    return size;
}

void session_delete_spool(void)
{
    struct session_lock lock = session_lock();

    spool_delete(&identity);
    session_unlock(lock);
}
