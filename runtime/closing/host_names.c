#include "closing/host_names.h"

#include "spool/reader/reader_state.h"
#include "trace/sources/samples/samples_reader.h"
#include "trace/symbols/symbols.h"
#include "trace/team/mail.h"

enum {
    INLINED_LIMIT = 64
};

enum letter_kind {
    LETTER_QUESTION,
    LETTER_ANSWER
};

/* Followed by the offsets, and then by the image's path. */
struct question {
    struct image_block block;
    const struct image *asked; /* means something only to the asker */
    size_t count;
};

/* Followed for each frame by its two lines, and then for each by its three texts. */
struct answer {
    const struct image *asked;
    uint64_t offset, nameless_start;
    size_t count;
};

static void send_frames(struct mail *mail, int32_t member, struct answer head,
                        const struct frames *frames)
{
    size_t size = sizeof head + frames->count * 2 * sizeof(uint32_t);

    for (const struct frame *frame = frames->items; frame < frames->items + frames->count; frame++)
        size += strlen(frame->function) + strlen(frame->file) + strlen(frame->function_file) + 3;
    struct answer *answer = mail_write(mail, member, LETTER_ANSWER, size);
    if (!answer)
        return;
    uint32_t *lines = (uint32_t *)(answer + 1);
    char *text = (char *)(lines + 2 * frames->count);
    *answer = (struct answer){head.asked, head.offset, frames->nameless_start, frames->count};
    for (const struct frame *frame = frames->items; frame < frames->items + frames->count;
         frame++) {
        *lines++ = frame->line;
        *lines++ = frame->function_line;
        text = stpcpy(stpcpy(stpcpy(text, frame->function) + 1, frame->file) + 1,
                      frame->function_file) +
               1;
    }
}

static void take_question(void *mail, const struct letter *letter)
{
    const struct question *question = letter->data;
    const uint64_t *offsets = (const uint64_t *)(question + 1);
    struct image image = {question->block, (char *)(offsets + question->count)};

    for (size_t i = 0; i < question->count; i++) {
        uint64_t offset = offsets[i];

        /* A sample in a function without a name counts at the function's start. */
        for (int step = 0; step < 2 && (offset || !step); step++) {
            const struct frames *frames = symbols_resolve_for_other(&image, offset);

            if (frames && frames->count <= INLINED_LIMIT)
                send_frames(mail, letter->sender,
                            (struct answer){question->asked, .offset = offset}, frames);
            offset = frames ? frames->nameless_start : 0;
        }
    }
}

static void take_answer(void *mail, const struct letter *letter)
{
    const struct answer *answer = letter->data;
    const uint32_t *lines = (const uint32_t *)(answer + 1);
    const char *text = (const char *)(lines + 2 * answer->count);
    struct frames *frames = malloc(sizeof *frames + answer->count * sizeof *frames->items);

    if (!mail_check(mail, frames))
        return;
    *frames = (struct frames){answer->count, answer->nameless_start};
    for (size_t i = 0; i < answer->count; i++) {
        const char *file = strchr(text, '\0') + 1, *function_file = strchr(file, '\0') + 1;

        frames->items[i] =
            (struct frame){text, file, function_file, "", lines[2 * i], lines[2 * i + 1]};
        text = strchr(function_file, '\0') + 1;
    }
    mail_check(mail, symbols_learn(answer->asked, answer->offset, frames));
    free(frames);
}

static bool list_locations(struct reader *spool, const struct code *code, struct map *locations)
{
    for (size_t i = 0; i < code->call_sites.count; i++)
        if (!map_insert(locations, code->call_sites.items[i].location))
            return false;
    for (size_t i = 0; i < code->stacks.count; i++)
        if (!map_insert(locations, code->stacks.items[i].location))
            return false;
    return !spool_has_samples(&spool->process) || spool_list_sampled_locations(spool, locations);
}

static int compare_locations(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void ask_about_image(struct mail *mail, int32_t member, const struct image *image,
                            const uint64_t *locations, size_t count)
{
    struct question *question =
        mail_write(mail, member, LETTER_QUESTION,
                   sizeof *question + count * sizeof *locations + strlen(image->path) + 1);

    if (!question)
        return;
    uint64_t *offsets = (uint64_t *)(question + 1);
    *question = (struct question){image->block, image, count};
    for (size_t i = 0; i < count; i++)
        offsets[i] = location_offset(locations[i]);
    memcpy(offsets + count, image->path, strlen(image->path) + 1);
}

static void ask_about_spool(struct mail *mail, int32_t member, struct reader *spool)
{
    const struct code *code = &((const struct spool_reader *)spool)->file.definitions.code;
    struct map found = {0};
    ARRAY(uint64_t) sorted = {0};

    mail_check(mail, list_locations(spool, code, &found));
    for (size_t i = 0; i < found.capacity; i++)
        if (found.entries[i].used && code_image(code, found.entries[i].key))
            mail_check(mail, ARRAY_PUSH(sorted, found.entries[i].key));
    const uint64_t *all = sorted.items;
    if (all)
        qsort(sorted.items, sorted.count, sizeof *all, compare_locations);
    for (size_t first = 0, end = 0; all && first < sorted.count; first = end) {
        while (end < sorted.count && location_image(all[end]) == location_image(all[first]))
            end++;
        ask_about_image(mail, member, code_image(code, all[first]), all + first, end - first);
    }
    map_free(&found);
    ARRAY_FREE(sorted);
}

void host_names_fetch(struct team *team, int32_t reader_member, const reader_list *spools)
{
    static letter_handler *const handlers[] = {
        [LETTER_QUESTION] = take_question, [LETTER_ANSWER] = take_answer};
    struct mail mail = {.team = team};

    for (size_t i = 0; reader_member != team->member && i < spools->count; i++)
        ask_about_spool(&mail, reader_member, spools->items[i]);
    mail_deliver_all(&mail, handlers, &mail);
    mail_free(&mail);
}
