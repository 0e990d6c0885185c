#include "base/notice.h"
#include "cli/completion.h"
#include "cli/conclude.h"
#include "cli/help.h"
#include "cli/manual.h"
#include "cli/options.h"
#include "cli/version.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int dispatch(const char *name, struct words words)
{
    if (command_named(name))
        return command_named(name)->run(words);
    if (strcmp(name, "private-conclude") == 0)
        return conclude_job(words);
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        return help_command.run(words);
    if (strcmp(name, "--version") == 0)
        version_print();
    else if (strcmp(name, "private-manual") == 0)
        manual_print();
    else if (strcmp(name, "private-complete") == 0)
        completion_print(words);
    else
        return reject_command(name);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        help_print_overview(stderr);
        return EXIT_MISUSE;
    }
    int status = dispatch(argv[1], (struct words){argv + 2, argc - 2});

    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    notice("cannot write to stdout: %s", strerror(errno));
    return EXIT_FAILURE;
}
