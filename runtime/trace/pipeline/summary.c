#include "trace/pipeline/summary.h"

#include "base/files.h"
#include "base/wording.h"
#include "trace/formats/formats.h"

#include <stdio.h>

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
    summary->unfinished_ranks += !rank->finished && !rank->is_alive;
    summary->running_ranks += !rank->finished && rank->is_alive;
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
    losses_add(&total->losses, &tally->losses);
    total->largest_move_ns = MAX(total->largest_move_ns, tally->largest_move_ns);
}

static struct text mpi_time(const struct rank_summary *rank)
{
    struct text result;

    snprintf(result.text, sizeof result.text, "rank %d%s%s, %.24s", rank->rank,
             *rank->label ? " " : "", rank->label, duration(rank->tally.mpi_ns).text);
    return result;
}

static void print_first_line(const struct summary *summary, const char *path, const char *source,
                             void (*print_line)(const char *format, ...))
{
    /* A stream such as /dev/stdout has no ending, and gets JSON. */
    const struct format *format = &formats[format_of_name(path, NULL) ?: FORMAT_JSON];
    const char *view_ending = format_ending(format->for_viewing);
    char quoted[PATH_MAX];

    if (text_ends_with(path, OTF2_ENDING)) {
        print_line("wrote %s (%s, with its .def file and its folder)", path,
                   byte_size(summary->file_size).text);
        return;
    }
    if (!format->writer->viewable_size) {
        print_line("wrote %s (%s); to view it: rankweave merge %s -o view%s", path,
                   byte_size(summary->file_size).text, shell_quote(path, quoted, sizeof quoted),
                   view_ending);
        return;
    }
    print_line("wrote %s (%s); open it at https://ui.perfetto.dev", path,
               byte_size(summary->file_size).text);
    if (!summary_is_too_large_to_view(summary))
        return;
    /* The middle of a run is more typical than its start. */
    long long from_ms = summary->duration_ns / 2000000;
    long long length_ms = (long long)((double)summary->duration_ns / 5e6 *
                                      (double)summary->viewable_size / (double)summary->text_size);
    notice("%s of %s is too much for a browser. Cut a piece with --from and --to, --ranks or "
           "--category: rankweave merge %s --from %lldms --to %lldms -o piece%s",
           byte_size(summary->text_size).text, format->content,
           shell_quote(source, quoted, sizeof quoted), from_ms, from_ms + MAX(length_ms, 1),
           view_ending);
}

void summary_print(const struct summary *summary, const char *path, const char *source,
                   void (*print_line)(const char *format, ...))
{
    const struct tally *total = &summary->total;
    struct losses further = total->losses;

    print_first_line(summary, path, source, print_line);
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
    /* The lines above have these. */
    further.counts[LOSS_DROPPED_EVENTS] = further.counts[LOSS_MESSAGES_WITHOUT_ARROWS] = 0;
    losses_print(&further, "", print_line);
    if (summary->running_ranks)
        print_line("this is a snapshot of %s; what is open now is marked unfinished",
                   counted((uint64_t)summary->running_ranks, "running rank").text);
    if (summary->unfinished_ranks)
        print_line("%s did not finish; what was still open is marked unfinished",
                   counted((uint64_t)summary->unfinished_ranks, "rank").text);
    if (summary->ranks > 1 && summary->most_mpi.tally.mpi_ns)
        print_line("most %s: %s; least: %s",
                   summary->most_mpi.calls_mpi ? "MPI time" : "time in communication",
                   mpi_time(&summary->most_mpi).text, mpi_time(&summary->least_mpi).text);
}
