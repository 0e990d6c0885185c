#include "cli/options.h"
#include "mpi_commands/mpi_commands.h"

#include <stdlib.h>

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
    struct team *team;
    const char *target = "";
    int status = options_read(&collect_command, &words, take_target, &target);

    if (status != KEEP_GOING)
        return status;
    if (words.count != 1 || !*target)
        return reject_lack(&collect_command, "one spool folder and -o DIR");
    const struct mpi_commands *mpi = mpi_commands_start(&team);
    if (!mpi)
        return EXIT_FAILURE;
    status = mpi->collect(words.items[0], target);
    mpi->finish();
    return status;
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
