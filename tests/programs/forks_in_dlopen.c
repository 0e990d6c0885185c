/* Forks while another thread is in the middle of dlopen(), and records in the child. "./slow.so"
 * must need "./pipe.so", a named pipe, which holds the loader up. */
#include <rankweave.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static void *load(void *path)
{
    return dlopen(path, RTLD_NOW);
}

int main(void)
{
    pthread_t loader;
    int status = -1;

    rankweave_instant("parent", NULL, NULL, 0);
    pthread_create(&loader, NULL, load, "./slow.so");
    int fd = open("pipe.so", O_WRONLY);
    if (!fork()) {
        rankweave_begin_named("child", NULL);
        rankweave_end();
        _exit(0);
    }
    wait(&status);
    close(fd);
    pthread_join(loader, NULL);
    return status != 0;
}
