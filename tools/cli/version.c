#include "cli/version.h"

#include "mpi/interfaces/interfaces.h"
#include "trace/output/deflate.h"

#include <stdio.h>

void version_print(void)
{
    printf("rankweave %s (gzip by %s)\n", RANKWEAVE_VERSION, deflate_library);
    printf("MPI:     %s", built_interfaces->word ? "" : "none");
    for (const struct interface *built = built_interfaces; built->word; built++)
        printf("%s%s (built with %s%s)", built == built_interfaces ? "" : ", ",
               interface_title(built->kind),
               built->kind == INTERFACE_STANDARD || built->kind == INTERFACE_OTHER ? "MPI " : "",
               built->release);
    printf("\nwith:    %s\nwithout: %s\n", *PRESENT_PARTS ? PRESENT_PARTS : "none",
           *ABSENT_PARTS ? ABSENT_PARTS : "none");
}
