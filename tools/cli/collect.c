/* `rankweave collect` becomes a helper program, so that this one needs no MPI library. */
#include "base/notice.h"
#include "cli/commands.h"
#include "cli/preload.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_help(void)
{
    puts("Usage: mpirun --map-by node -n HOSTS rankweave collect SPOOL -o DIR\n\n"
         "Copies the newest run's spools from the folder SPOOL on every host into DIR on the host\n"
         "of rank 0. It needs no shared file system, and at least one rank on each host.\n\n"
         "Example:\n"
         "  mpirun --map-by node -n 16 rankweave collect /var/tmp/spool -o spools\n"
         "  rankweave merge spools -o job.json.gz");
}

int command_collect(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'}, {0}};
    char helper[PATH_MAX];
    const char *target = "";

    for (int option; (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;
         target = optarg) {
        if (option == 'h') {
            print_help();
            return EXIT_SUCCESS;
        }
        if (option != 'o')
            return reject_option(option, argv);
    }
    if (optind + 1 != argc || !*target) {
        notice("collect needs one spool folder and -o DIR; see 'rankweave collect --help'");
        return EXIT_MISUSE;
    }
    if (!find_mpi_part("rankweave-collect", helper))
        return EXIT_FAILURE;
    execl(helper, helper, argv[optind], target, (char *)NULL);
    notice("cannot run %s: %s", helper, strerror(errno));
    return EXIT_FAILURE;
}
