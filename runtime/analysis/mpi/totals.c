#include "analysis/mpi/totals.h"

#include <string.h>

enum letter_kind {
    LETTER_PAIRS,
    LETTER_SIZE,
    LETTER_STEPS,
    LETTER_EXPLAINED
};

/* The name follows the times. */
struct steps_letter {
    int32_t preference, rank;
    size_t count;
    struct step_time times[];
};

struct totals_gathering {
    struct mail *mail;
    struct totals *totals;
};

static bool add_pairs(struct totals *totals, int32_t rank, const struct volumes *volumes,
                      bool is_sender)
{
    for (size_t i = 0; i < volumes->all.count; i++) {
        const struct volume *volume = &volumes->all.items[i];
        int32_t peer = (int32_t)volume->key;

        if (!ARRAY_PUSH(totals->pairs,
                        (struct pair_volume){is_sender ? rank : peer, is_sender ? peer : rank,
                                             volume->messages, volume->bytes}))
            return false;
    }
    return true;
}

bool totals_add_rank(struct totals *totals, int32_t rank, const struct volumes *by_sender,
                     const struct volumes *by_target, const struct steps *steps)
{
    return add_pairs(totals, rank, by_sender, false) && add_pairs(totals, rank, by_target, true) &&
           steps_merge(&totals->steps, steps);
}

static void take_pairs(void *context, const struct letter *letter)
{
    const struct totals_gathering *gathering = context;
    const struct pair_volume *pairs = letter->data;

    for (size_t i = 0; i < letter->size / sizeof *pairs; i++)
        mail_check(gathering->mail, ARRAY_PUSH(gathering->totals->pairs, pairs[i]));
}

static void take_size(void *context, const struct letter *letter)
{
    const struct totals_gathering *gathering = context;

    mail_check(gathering->mail,
               volumes_add(&gathering->totals->by_size, *(const struct volume *)letter->data));
}

static void take_steps(void *context, const struct letter *letter)
{
    const struct totals_gathering *gathering = context;
    const struct steps_letter *sent = letter->data;
    struct steps steps = {
        sent->preference, sent->rank,
        string_table_intern(&gathering->totals->names, (const char *)(sent->times + sent->count)),
        .times = {(struct step_time *)sent->times, sent->count, sent->count}};

    mail_check(gathering->mail, steps.name && steps_merge(&gathering->totals->steps, &steps));
}

static void take_explained(void *context, const struct letter *letter)
{
    struct explained *sum = &((const struct totals_gathering *)context)->totals->explained;
    const struct explained *part = letter->data;

    sum->file_bytes += part->file_bytes;
    sum->blocked_ns += part->blocked_ns;
}

static void send_steps(const struct steps *steps, struct mail *mail)
{
    size_t count = steps->times.count, name_size = strlen(steps->name) + 1;
    struct steps_letter *letter = mail_write(
        mail, 0, LETTER_STEPS, sizeof *letter + count * sizeof *letter->times + name_size);

    if (!letter)
        return;
    *letter = (struct steps_letter){steps->preference, steps->rank, count};
    for (size_t i = 0; i < count; i++)
        letter->times[i] = steps->times.items[i];
    memcpy(letter->times + count, steps->name, name_size);
}

static void send_totals(const struct totals *totals, struct mail *mail)
{
    if (totals->pairs.count)
        mail_send(mail, 0, LETTER_PAIRS, totals->pairs.items,
                  totals->pairs.count * sizeof(struct pair_volume));
    for (size_t i = 0; i < totals->by_size.all.count; i++)
        mail_send(mail, 0, LETTER_SIZE, &totals->by_size.all.items[i], sizeof(struct volume));
    mail_send(mail, 0, LETTER_EXPLAINED, &totals->explained, sizeof totals->explained);
    if (totals->steps.preference)
        send_steps(&totals->steps, mail);
}

static int compare_pairs(const void *left, const void *right)
{
    const struct pair_volume *a = left, *b = right;

    return COMPARE(a->receiver, b->receiver) ?: COMPARE(a->sender, b->sender);
}

/* Both ranks of a pair may have counted some of its traffic. */
static void join_pairs(struct totals *totals)
{
    struct pair_volume *pairs = totals->pairs.items;
    size_t count = 1;

    qsort(pairs, totals->pairs.count, sizeof *pairs, compare_pairs);
    for (size_t i = 1; i < totals->pairs.count; i++) {
        if (compare_pairs(&pairs[count - 1], &pairs[i]) != 0) {
            pairs[count++] = pairs[i];
        } else {
            pairs[count - 1].messages += pairs[i].messages;
            pairs[count - 1].bytes += pairs[i].bytes;
        }
    }
    totals->pairs.count = count;
}

static int compare_sizes(const void *a, const void *b)
{
    return COMPARE(((const struct volume *)a)->key, ((const struct volume *)b)->key);
}

bool totals_gather(struct totals *totals, struct mail *mail)
{
    static letter_handler *const handlers[] = {[LETTER_PAIRS] = take_pairs,
                                               [LETTER_SIZE] = take_size,
                                               [LETTER_STEPS] = take_steps,
                                               [LETTER_EXPLAINED] = take_explained};

    if (mail->team->member)
        send_totals(totals, mail);
    mail_deliver(mail, handlers, &(struct totals_gathering){mail, totals});
    if (totals->pairs.count)
        join_pairs(totals);
    if (totals->by_size.all.count)
        qsort(totals->by_size.all.items, totals->by_size.all.count, sizeof(struct volume),
              compare_sizes);
    map_free(&totals->by_size.places);
    return mail_all_are_well(mail);
}

void totals_free(struct totals *totals)
{
    ARRAY_FREE(totals->pairs);
    volumes_free(&totals->by_size);
    steps_free(&totals->steps);
    string_table_free(&totals->names);
}
