/* `rankweave collect` becomes a helper program, so that this one needs no MPI library. */
#include "base/notice.h"
#include "cli/options.h"
#include "launch/preload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct command_option options[] = {
    {"output", 'o', "DIR", "the folder to copy the spools into"}, {0}};

static const char *take_target(void *target, int option, const char *value)
{
    (void)option;
    *(const char **)target = value;
    return NULL;
}

static int collect(struct words words)
{
    char helper[PATH_MAX];
    const char *target = "";
    int status = options_read(&collect_command, &words, take_target, &target);

    if (status != KEEP_GOING)
        return status;
    if (words.count != 1 || !*target)
        return reject_lack(&collect_command, "one spool folder and -o DIR");
    if (!find_mpi_part("rankweave-collect", helper))
        return EXIT_FAILURE;
    execl(helper, helper, words.items[0], target, (char *)NULL);
    notice("cannot run %s: %s", helper, strerror(errno));
    return EXIT_FAILURE;
}

const struct command collect_command = {
    .name = "collect",
    .purpose = "under mpirun, bring spools together from the hosts' local disks",
    .usage = "mpirun --map-by node -n HOSTS rankweave collect SPOOL -o DIR",
    .description = "Copies the newest run's spools from the folder SPOOL on every host into DIR on "
                   "the host of rank 0. It needs no shared file system, and at least one rank on "
                   "each host.",
    .options = {options},
    .examples = {{"Fetch the spools of a dead job from 16 hosts",
                  "mpirun --map-by node -n 16 rankweave collect /var/tmp/spool -o spools"},
                 {"Then make its trace", "rankweave merge spools -o job.json.gz"}},
    .run = collect};
