#include "trace/pipeline/summary.h"

#include <inttypes.h>
#include <stdio.h>

struct text {
    char text[LABEL_TEXT_SIZE + 64];
};

void summary_add(struct summary *summary, const struct rank_summary *rank)
{
    struct tally *total = &summary->total;
    const struct tally *tally = &rank->tally;
    const struct rank_summary *most = &summary->most_mpi, *least = &summary->least_mpi;

    /* Ranks arrive in any order; ties go to the lower one. */
    if (!summary->ranks || tally->mpi_ns + (rank->rank < most->rank) > most->tally.mpi_ns)
        summary->most_mpi = *rank;
    if (!summary->ranks || tally->mpi_ns < least->tally.mpi_ns + (rank->rank < least->rank))
        summary->least_mpi = *rank;
    summary->ranks++;
    summary->unfinished_ranks += !rank->finished;
    /* A move proves that two clocks are that far apart, whatever the markers say. */
    int64_t proven_error_ns = summary->has_several_clocks ? tally->largest_move_ns / 2 : 0;
    summary->clock_error_ns =
        MIN(summary->clock_error_ns, rank->clock_error_ns) < 0
            ? -1
            : MAX(summary->clock_error_ns, MAX(rank->clock_error_ns, proven_error_ns));
    total->events += tally->events;
    total->dropped += tally->dropped;
    total->messages += tally->messages;
    total->unmatched += tally->unmatched;
    total->unordered += tally->unordered;
    total->moved += tally->moved;
    total->damaged_blocks += tally->damaged_blocks;
    total->largest_move_ns = MAX(total->largest_move_ns, tally->largest_move_ns);
}

static struct text counted(uint64_t count, const char *noun)
{
    struct text result;
    char digits[24], *at = result.text;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);

    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    snprintf(at, 64, " %s%s", noun, count == 1 ? "" : "s");
    return result;
}

/* In whole numbers, because "%f" would follow the program's locale. */
static struct text measured(uint64_t amount, const char *const units[4])
{
    struct text result;
    uint64_t divisor = 1;
    int unit = 0;

    for (; unit < 3 && amount / divisor >= 1000; unit++)
        divisor *= 1000;
    if (unit)
        snprintf(result.text, sizeof result.text, "%" PRIu64 ".%" PRIu64 " %s", amount / divisor,
                 amount / (divisor / 10) % 10, units[unit]);
    else
        snprintf(result.text, sizeof result.text, "%" PRIu64 " %s", amount, units[0]);
    return result;
}

static struct text duration(uint64_t ns)
{
    return measured(ns, (const char *const[]){"ns", "us", "ms", "s"});
}

static struct text mpi_time(const struct rank_summary *rank)
{
    struct text result;

    snprintf(result.text, sizeof result.text, "rank %d%s%s, %.24s", rank->rank,
             *rank->label ? " " : "", rank->label, duration(rank->tally.mpi_ns).text);
    return result;
}

void summary_print(const struct summary *summary, const char *path,
                   void (*print_line)(const char *format, ...))
{
    const struct tally *total = &summary->total;

    print_line("wrote %s (%s); open it at https://ui.perfetto.dev", path,
               measured(summary->file_size, (const char *const[]){"B", "kB", "MB", "GB"}).text);
    print_line("%s, %s, %s; lost: %s, %s", counted((uint64_t)summary->ranks, "rank").text,
               counted(total->events, "event").text, counted(total->messages, "message").text,
               counted(total->dropped, "dropped event").text,
               counted(total->unmatched, "unmatched message").text);
    if (summary->clock_error_ns < 0)
        print_line("clock error unknown: some hosts are aligned only by their wall clocks");
    else if (summary->has_several_clocks)
        print_line("clock error within %s", duration((uint64_t)summary->clock_error_ns).text);
    else
        print_line("clock error 0 ns: all ranks read the same clock");
    if (total->moved)
        print_line("moved %s by at most %s, so that no effect precedes its cause",
                   counted(total->moved, "event").text,
                   duration((uint64_t)total->largest_move_ns).text);
    if (total->unordered)
        print_line("no arrow for %s that the times contradict",
                   counted(total->unordered, "message").text);
    if (summary->unfinished_ranks)
        print_line("%s did not finish; what was still open is marked unfinished",
                   counted((uint64_t)summary->unfinished_ranks, "rank").text);
    if (summary->ranks > 1 && summary->most_mpi.tally.mpi_ns)
        print_line("most MPI time: %s; least: %s", mpi_time(&summary->most_mpi).text,
                   mpi_time(&summary->least_mpi).text);
}
