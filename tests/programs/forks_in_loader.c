/* Forks while another thread holds the loader's lock, and records in the child. Then it forks
 * again, with that thread alive but out of the loader. */
#include <rankweave.h>

#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t barrier;

static int hold_lock(struct dl_phdr_info *image, size_t size, void *context)
{
    (void)image, (void)size, (void)context;
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return 1;
}

static void *enter_loader(void *unused)
{
    dl_iterate_phdr(hold_lock, NULL);
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

static int record_in_child(const char *name)
{
    int status = -1;

    if (!fork()) {
        rankweave_begin_named(name, NULL);
        rankweave_end();
        _exit(0);
    }
    wait(&status);
    return status;
}

int main(void)
{
    pthread_t thread;

    rankweave_begin_named("parent", NULL);
    rankweave_end();
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, enter_loader, NULL);
    pthread_barrier_wait(&barrier);
    int status = record_in_child("locked out");
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return status || record_in_child("let in");
}
