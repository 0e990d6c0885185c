#include "record/export/ending.h"

#include "record/export/export.h"
#include "record/export/kept_spools.h"
#include "record/session/sampled_program.h"
#include "record/session/session.h"
#include "record/spool.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

/* Of the last session, while its children live on. */
static char late_roster_path[PATH_MAX];
static int own_folders = 2;

struct ending {
    const struct identity *identity;
    struct destination *destination;
    int spool_fd;
    bool has_read_roster;
    struct roster roster;
};

/* From then on this process no longer counts as living, and others wait until it has done its part.
 */
static struct roster *roster_of(struct ending *ending)
{
    if (!ending->has_read_roster) {
        family_leave();
        roster_open(&ending->roster, family_roster_path());
        ending->has_read_roster = true;
    }
    return &ending->roster;
}

static bool has_spool_of_another_rank(void)
{
    char folder[PATH_MAX];
    bool found = false;

    session_spool_folder(folder);
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && !found && (entry = readdir(listing));)
        found = text_ends_with(entry->d_name, SPOOL_EXTENSION) &&
                strncmp(entry->d_name, "rank-0.", 7) != 0;
    if (listing)
        closedir(listing);
    return found;
}

static bool was_only_a_starter(struct ending *ending)
{
    return ending->identity->is_hosted && sampled_program_was_a_starter();
}

static bool is_in_torch_job(struct ending *ending)
{
    return ending->identity->is_in_torch_job;
}

static bool is_child_of_mpi_rank(struct ending *ending)
{
    return ending->identity->has_mpi && !ending->identity->leads_family;
}

static bool is_one_of_several(struct ending *ending)
{
    const struct identity *identity = ending->identity;
    const struct launcher *launcher = &identity->launcher;

    if (!identity->is_hosted)
        return false;
    if (!identity->leads_family)
        return !identity->is_child && !spool_has_recording_ancestor();
    /* A launcher such as torchrun may record too, while its workers have ranks of their own. */
    return launcher->rank > 0 || (launcher->rank == 0 && launcher->world_size != 1) ||
           identity->settings.no_gather || has_spool_of_another_rank();
}

static bool appends(struct ending *ending)
{
    return ending->destination->appends;
}

static bool is_leader(struct ending *ending)
{
    return ending->identity->leads_family;
}

/* The leader has written the only trace that a pipe can take, and has deleted the roster. */
static bool has_missed_pipe(struct ending *ending)
{
    return roster_of(ending)->fd < 0 && !destination_can_be_rewritten(ending->destination) &&
           !ending->identity->settings.keep_spool;
}

static bool is_last_of_family(struct ending *ending)
{
    const struct roster *roster = roster_of(ending);

    return ending->destination->format && (roster->leader_path || roster->is_incomplete) &&
           !roster->others_live;
}

static bool is_any(struct ending *ending)
{
    (void)ending;
    return true;
}

static int leave_spool(struct ending *ending)
{
    (void)ending;
    return 0;
}

static int delete_spool(struct ending *ending)
{
    (void)ending;
    session_delete_spool();
    return 0;
}

static int leave_spool_for_merge(struct ending *ending)
{
    const struct identity *identity = ending->identity;

    if (identity->launcher.rank <= 0)
        kept_spools_explain_once(identity->settings.no_gather
                                     ? "--no-gather is set"
                                     : "these processes have no way to gather their events");
    return 0;
}

static void delete_family_if_last(struct ending *ending)
{
    if (!roster_of(ending)->others_live && !ending->identity->settings.keep_spool)
        roster_delete(roster_of(ending), own_folders);
}

static int append_for_dead_children(struct ending *ending)
{
    int error = export_for_dead_children(ending->destination, roster_of(ending));

    if (!error)
        delete_family_if_last(ending);
    return error;
}

static int append_events(struct ending *ending)
{
    int error = export_own_events(ending->destination);

    if (error)
        return error;
    /* While a spool is being deleted it looks like a dead child's, whose events another process
     * would append again. Holding the roster keeps that one waiting. */
    roster_of(ending);
    session_delete_spool();
    return ending->destination->format ? append_for_dead_children(ending) : 0;
}

static int write_trace(struct ending *ending)
{
    struct destination *destination = ending->destination;
    struct roster *roster = roster_of(ending);
    int error = export_whole(destination, ending->spool_fd, roster, ending->identity->is_hosted);

    if (error)
        return error;
    if (roster->others_live && destination_can_be_rewritten(destination)) {
        roster_note_leader(roster, spool_path(), destination->path);
        export_note_stamp(destination, roster);
    } else if (!ending->identity->settings.keep_spool) {
        roster_delete(roster, own_folders);
        session_delete_spool();
    }
    return 0;
}

static int write_trace_again(struct ending *ending)
{
    int error = export_for_leader(ending->destination, roster_of(ending));

    if (!error)
        delete_family_if_last(ending);
    return error;
}

/* The first row that applies decides. docs/architecture.md has the same table in words. */
static const struct ending_case {
    bool (*applies)(struct ending *ending);
    int (*act)(struct ending *ending);
} cases[] = {
    {is_in_torch_job, leave_spool},
    {was_only_a_starter, delete_spool},
    {is_child_of_mpi_rank, leave_spool},
    {is_one_of_several, leave_spool_for_merge},
    {appends, append_events},
    {is_leader, write_trace},
    {has_missed_pipe, delete_spool},
    {is_last_of_family, write_trace_again},
    {is_any, leave_spool},
};

int ending_of_session(struct destination *destination)
{
    struct ending ending = {session_identity(), destination, session_stop(), .roster.fd = -1};
    const struct ending_case *row = cases;

    own_folders = spool_own_folders(ending.identity);
    while (!row->applies(&ending))
        row++;
    int error = row->act(&ending);
    path_format(late_roster_path, "%s", ending.roster.others_live ? ending.roster.path : "");
    roster_close(&ending.roster);
    if (error && error != ECANCELED)
        kept_spools_explain_for("the trace was not written", destination->keeps_existing);
    export_forget_session();
    return error == ECANCELED ? 0 : error;
}

void ending_of_hosted_session(void)
{
    static struct destination destination;
    const struct identity *identity = session_identity();

    if (!settings_output_path(&identity->settings, identity->folder, identity->launcher.run,
                              destination.path)) {
        export_complain(errno);
        return;
    }
    destination.keeps_existing = !*identity->settings.output;
    destination.format = format_of_name(destination.path, NULL);
    /* The user has been told, and the exit status is the program's. */
    IGNORE(ending_of_session(&destination));
}

void ending_for_late_children(struct destination *destination)
{
    struct ending ending = {session_identity(), destination, .has_read_roster = true};

    if (!*late_roster_path || !destination->format)
        return;
    roster_open(&ending.roster, late_roster_path);
    if (appends(&ending))
        append_for_dead_children(&ending);
    else if (is_last_of_family(&ending))
        write_trace_again(&ending);
    roster_close(&ending.roster);
    *late_roster_path = '\0';
}

void ending_forget_parent(void)
{
    *late_roster_path = '\0';
}
