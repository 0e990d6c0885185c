/* Steps that end in a collective write, to a file in the current folder. */
#include "patterns.h"
#include "work.h"

#include <stdio.h>

static const double written = 1;

static MPI_File open_file(const struct replica *replica)
{
    char name[32];
    MPI_File file;
    snprintf(name, sizeof name, "replica-%d.dat", replica->world_rank / replica->size);
    if (MPI_File_open(replica->comm, name,
                      MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                      &file) != MPI_SUCCESS) {
        fprintf(stderr, "play_job: cannot create %s\n", name);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return file;
}

static MPI_Offset offset_of(const struct replica *replica, int step)
{
    return (step * replica->size + replica->rank) * (MPI_Offset)sizeof written;
}

static void write_at_all(const struct replica *replica, const struct phase *phase)
{
    MPI_File file = open_file(replica);
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_File_write_at_all(file, offset_of(replica, step), &written, 1, MPI_DOUBLE,
                              MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
}

static void open_write_close(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_File file = open_file(replica);
        MPI_File_write_at_all(file, offset_of(replica, 0), &written, 1, MPI_DOUBLE,
                              MPI_STATUS_IGNORE);
        MPI_File_close(&file);
    }
}

const struct pattern file_patterns[] = {
    {"write_at_all", write_at_all},
    {"open_write_close", open_write_close},
    {0},
};
