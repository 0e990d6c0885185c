/* marked_process TRACE issuer|answerer: one of two lone processes that exchange a sync marker
 * through their standard input and output. */
#include <rankweave.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char byte = 0;

    if (argc != 3 || rankweave_enable(argv[1]) != 0)
        return 2;
    RANKWEAVE_SPAN("whole");
    if (strcmp(argv[2], "issuer") == 0) {
        int64_t issued_ns = rankweave_now_ns();

        if (write(STDOUT_FILENO, &byte, 1) != 1 || read(STDIN_FILENO, &byte, 1) != 1)
            return 1;
        rankweave_clock_sync_issued("hello", issued_ns);
        return 0;
    }
    if (read(STDIN_FILENO, &byte, 1) != 1)
        return 1;
    rankweave_clock_sync("hello");
    return write(STDOUT_FILENO, &byte, 1) != 1;
}
