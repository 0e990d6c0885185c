#include "trace/formats/otf2/writing/archive_writer.h"

#include "trace/formats/otf2/files/archive_files.h"
#include "trace/formats/otf2/writing/rank_writing.h"
#include "trace/model/losses.h"

enum {
    /* A definition must fit into a chunk, and the largest lists all ranks. */
    DEFINITION_BYTES_PER_RANK = 10
};

static OTF2_FlushType allow_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                  void *writer, bool is_final)
{
    (void)context, (void)type, (void)location, (void)writer, (void)is_final;
    return OTF2_FLUSH;
}

/* Refusing a second chunk makes libotf2 write out the first. */
static void *lend_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                        uint64_t size)
{
    (void)context, (void)type, (void)location;
    if (*chunk)
        return NULL;
    need_memory((*chunk = malloc(size)));
    return *chunk;
}

static void take_chunk_back(void *context, OTF2_FileType type, OTF2_LocationRef location,
                            void **chunk, bool is_final)
{
    (void)context, (void)type, (void)location, (void)is_final;
    free(*chunk);
    *chunk = NULL;
}

static OTF2_Archive *open_archive(const char *folder, const char *name, int32_t world_size)
{
    static const OTF2_FlushCallbacks flushing = {allow_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {lend_chunk, take_chunk_back};
    uint64_t definition_chunk =
        OTF2_CHUNK_SIZE_MIN *
        (1 + (uint64_t)world_size * DEFINITION_BYTES_PER_RANK * 2 / OTF2_CHUNK_SIZE_MIN);
    OTF2_Archive *archive = OTF2_Archive_Open(
        folder, name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
        MIN(definition_chunk, OTF2_CHUNK_SIZE_MAX), OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);

    need_memory(archive);
    need_success(OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL));
    need_success(OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL));
    need_success(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    need_success(OTF2_Archive_SetCreator(archive, OWN_CREATOR RANKWEAVE_VERSION));
    need_success(OTF2_Archive_OpenEvtFiles(archive));
    need_success(OTF2_Archive_OpenDefFiles(archive));
    return archive;
}

/* A tool that replays the communication would wait for ever for a partner that is not there. */
static bool has_all_communication(struct reader *const *readers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct process *process = &readers[i]->process;
        const struct details *facts = details_in(&process->facts);
        struct losses losses = losses_of_final_rank(process);

        if (details_integer(facts, PIECE_FROM_FACT, 0) ||
            details_integer(facts, PIECE_TO_FACT, 0) || !process->finished ||
            process->outcome.unmatched || losses.counts[LOSS_DROPPED_EVENTS] ||
            losses.counts[LOSS_OVERWRITING_RANKS] || losses.counts[LOSS_DAMAGED_BLOCKS] ||
            losses.counts[LOSS_HIDING_RANKS] || losses.counts[LOSS_UNSEEN_MESSAGES])
            return false;
    }
    return count == (size_t)readers[0]->process.world_size;
}

static struct label largest_label(struct reader *const *readers, size_t count)
{
    struct label largest = label_none();

    for (size_t i = 0; i < count; i++) {
        struct label label = label_stored_in(&readers[i]->process);

        for (int axis = 0; axis < AXIS_COUNT; axis++)
            largest.coordinate[axis] = MAX(largest.coordinate[axis], label.coordinate[axis]);
    }
    return largest;
}

void archive_write(const char *folder, const char *name, struct reader *const *readers,
                   size_t count)
{
    const struct process *first = &readers[0]->process;
    struct written_archive *archive = need_bytes(sizeof *archive);
    int64_t unix_time_ns = first->outcome.unix_time_ns;
    size_t next = 0;

    worker_expect("its files could not be written");
    archive->world_size = first->world_size;
    archive->largest_label = largest_label(readers, count);
    archive->handle = open_archive(folder, name, first->world_size);
    definitions_start(&archive->definitions, archive->handle);
    for (int32_t rank = 0; rank < first->world_size; rank++) {
        if (next < count && readers[next]->process.rank == rank)
            rank_write(archive, readers[next++]);
        else
            rank_write_missing(archive, rank);
    }
    comms_write(&archive->comms, &archive->definitions, first->world_size);
    need_success(OTF2_GlobalDefWriter_WriteClockProperties(
        archive->definitions.writer, 1000000000, 0, archive->end_ns + 1,
        unix_time_ns > 0 ? (uint64_t)unix_time_ns : OTF2_UNDEFINED_TIMESTAMP));
    need_success(OTF2_Archive_SetBoolProperty(archive->handle, "OTF2::MPI_COMMUNICATION_COMPLETE",
                                              has_all_communication(readers, count), false));
    need_success(OTF2_Archive_CloseEvtFiles(archive->handle));
    need_success(OTF2_Archive_CloseDefFiles(archive->handle));
    need_success(OTF2_Archive_Close(archive->handle));
    free(archive);
}
