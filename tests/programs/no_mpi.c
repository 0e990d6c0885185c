/* no_mpi [CHILDREN]: records a few spans without MPI, and starts copies of itself that do too. */
#include <rankweave.h>

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    RANKWEAVE_SPAN("main");
    for (int i = 0; i < 3; i++) {
        RANKWEAVE_SPAN("work");
    }
    for (long children = argc > 1 ? strtol(argv[1], NULL, 10) : 0; children; children--) {
        if (fork() == 0) {
            execl(argv[0], argv[0], (char *)NULL);
            _exit(1);
        }
    }
    while (wait(NULL) > 0)
        continue;
    return 5;
}
