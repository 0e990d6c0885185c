/* A job whose steps go to the file system. Each argument picks how:
 *
 *     all    each rank writes a file of its own
 *     one    only rank 1 does, while the others wait
 *     mpi    all write one file through MPI-IO
 *     sleep  nobody does
 *
 * A call takes a planted time whatever the disk: it waits for a lock that a thread holds. */
#include <mpi.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STEPS = 6,
    STEP_US = 50000,
    STEP_BYTES = 8 << 20
};

static char block[STEP_BYTES];

static void *unlock_later(void *fd)
{
    usleep(STEP_US);
    syscall(SYS_close, *(int *)fd);
    return NULL;
}

static void write_slowly(const char *path)
{
    int fd = open(path, O_CREAT | O_WRONLY, 0600);
    int holder = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    pthread_t thread;

    syscall(SYS_flock, holder, LOCK_EX);
    pthread_create(&thread, NULL, unlock_later, &holder);
    if (write(fd, block, sizeof block) != sizeof block || flock(fd, LOCK_EX) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    close(fd);
    pthread_join(thread, NULL);
}

static void write_together(int rank)
{
    MPI_File file;

    MPI_File_open(MPI_COMM_WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                  &file);
    MPI_File_write_at_all(file, (MPI_Offset)rank * STEP_BYTES, block, STEP_BYTES, MPI_BYTE,
                          MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, block, 1000, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    char path[32];
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(path, sizeof path, "<i>%d.dat", rank);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 1; i < argc; i++) {
            if (strcmp(argv[i], "all") == 0 || (strcmp(argv[i], "one") == 0 && rank == 1))
                write_slowly(path);
            else if (strcmp(argv[i], "mpi") == 0)
                write_together(rank);
            else if (strcmp(argv[i], "sleep") == 0)
                usleep(STEP_US);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
