#include "trace/team/mail.h"

#include "base/map.h"

#include <string.h>

enum {
    /* Between deliveries, with their memory */
    BAGS_KEPT = 16,
    LARGEST_BAG_KEPT = 8 << 20
};

struct delivery {
    struct mail *mail;
    letter_handler *const *handlers;
    void *context;
    ARRAY(struct mailbag) incoming; /* letters that take several parcels */
    struct map incoming_numbers;    /* by sender, from 1 */
};

static struct mailbag *bag_for(struct mail *mail, int32_t member)
{
    struct mailbags *bags = &mail->next;

    if (!ARRAY_EXTEND(mail->bag_numbers, (size_t)mail->team->size))
        return NULL;
    uint32_t *number = &mail->bag_numbers.items[member];

    if (!*number) {
        if (!ARRAY_EXTEND(bags->all, bags->used + 1))
            return NULL;
        bags->all.items[bags->used].member = member;
        bags->all.items[bags->used].bytes.count = 0;
        *number = (uint32_t)++bags->used;
    }
    return &bags->all.items[*number - 1];
}

struct mailbag *mail_make_room(struct mail *mail, int32_t member, size_t size)
{
    struct mailbag *bag = size <= UINT32_MAX ? bag_for(mail, member) : NULL;

    return mail_check(mail, bag && ARRAY_RESERVE(bag->bytes, bag->bytes.count + size)) ? bag : NULL;
}

void mail_send_joined(struct mail *mail, int32_t member, uint32_t kind, const void *head,
                      size_t head_size, const void *rest, size_t rest_size)
{
    char *room = mail_write(mail, member, kind, head_size + rest_size);

    if (room)
        memcpy(room, head, head_size);
    if (room && rest_size)
        memcpy(room + head_size, rest, rest_size);
}

/* Of the letter that starts here, with its envelope. */
static size_t span_at(const char *bytes)
{
    size_t size = ((const struct letter_head *)bytes)->size;

    return sizeof(struct letter_head) + size + -size % LETTER_ALIGNMENT;
}

static void open_letters(const struct delivery *delivery, int32_t sender, const char *bytes,
                         size_t size)
{
    for (size_t at = 0; at < size && !delivery->mail->failed_here; at += span_at(bytes + at)) {
        const struct letter_head *envelope = (const struct letter_head *)(bytes + at);

        delivery->handlers[envelope->kind](delivery->context,
                                           &(struct letter){envelope + 1, envelope->size, sender});
    }
}

static bool join_parcel(struct delivery *delivery, const struct parcel *parcel)
{
    uint64_t *number = map_insert(&delivery->incoming_numbers, (uint64_t)parcel->member);

    if (!number || (!*number && !ARRAY_EXTEND(delivery->incoming, delivery->incoming.count + 1)))
        return false;
    *number = *number ?: delivery->incoming.count;
    struct mailbag *bag = &delivery->incoming.items[*number - 1];
    size_t span = span_at(bag->bytes.items ?: parcel->data);

    if (!ARRAY_RESERVE(bag->bytes, span) || !bag->bytes.items)
        return false;
    memcpy(bag->bytes.items + bag->bytes.count, parcel->data, parcel->size);
    bag->bytes.count += parcel->size;
    if (bag->bytes.count == span) {
        open_letters(delivery, parcel->member, bag->bytes.items, span);
        ARRAY_FREE(bag->bytes);
        map_remove(&delivery->incoming_numbers, (uint64_t)parcel->member);
    }
    return true;
}

static void take_parcel(void *context, const struct parcel *parcel)
{
    struct delivery *delivery = context;

    if (delivery->mail->failed_here)
        return;
    if (!map_find(&delivery->incoming_numbers, (uint64_t)parcel->member) &&
        span_at(parcel->data) <= parcel->size)
        open_letters(delivery, parcel->member, parcel->data, parcel->size);
    else
        mail_check(delivery->mail, join_parcel(delivery, parcel));
}

/* A parcel has whole letters, or else a part of one that is too large for any. */
static void pack(struct mail *mail, const struct mailbag *bag)
{
    const char *bytes = bag->bytes.items;

    mail->bag_numbers.items[bag->member] = 0;
    for (size_t at = 0, end; at < bag->bytes.count; at = end) {
        end = bag->bytes.count - at <= PARCEL_SIZE_LIMIT ? bag->bytes.count
                                                         : at + span_at(bytes + at);
        while (end < bag->bytes.count && end + span_at(bytes + end) - at <= PARCEL_SIZE_LIMIT)
            end += span_at(bytes + end);
        for (; at < end; at += PARCEL_SIZE_LIMIT)
            mail_check(mail, ARRAY_PUSH(mail->parcels,
                                        (struct parcel){bag->member, bytes + at,
                                                        MIN(end - at, (size_t)PARCEL_SIZE_LIMIT)}));
    }
}

static void empty_bags(struct mailbags *bags, size_t kept)
{
    for (size_t i = 0; i < bags->all.count; i++)
        if (i >= kept || bags->all.items[i].bytes.count > LARGEST_BAG_KEPT)
            ARRAY_FREE(bags->all.items[i].bytes);
    bags->all.count = MIN(bags->all.count, kept);
    bags->used = 0;
}

bool mail_is_overdue(const struct mail *mail)
{
    struct timespec now;

    return mail->deadline_s > 0 && clock_gettime(CLOCK_MONOTONIC, &now) == 0 &&
           now.tv_sec > mail->deadline_s;
}

static bool exchange(struct delivery *delivery, int64_t *values, int count)
{
    struct mail *mail = delivery->mail;
    struct mailbags outgoing = mail->next;
    int64_t news[TEAM_VALUE_LIMIT];

    if (mail->failed)
        return false;
    mail_check(mail, !mail_is_overdue(mail));
    mail->next = mail->spare;
    mail->parcels.count = 0;
    for (size_t i = 0; i < outgoing.used; i++)
        pack(mail, &outgoing.all.items[i]);
    for (int i = 0; i < count; i++)
        news[i] = values[i];
    news[count] = mail->failed_here;
    team_exchange(mail->team, &(struct exchange){mail->parcels.items,
                                                 mail->failed_here ? 0 : mail->parcels.count,
                                                 take_parcel, delivery, news, count + 1});
    for (int i = 0; i < count; i++)
        values[i] = news[i];
    mail->failed = news[count];

    empty_bags(&outgoing, BAGS_KEPT);
    mail->spare = outgoing;
    for (size_t i = 0; i < delivery->incoming.count; i++)
        ARRAY_FREE(delivery->incoming.items[i].bytes);
    ARRAY_FREE(delivery->incoming);
    map_free(&delivery->incoming_numbers);
    return !mail->failed;
}

bool mail_deliver(struct mail *mail, letter_handler *const *handlers, void *context)
{
    int64_t has_letters = mail->next.used > 0;

    return exchange(&(struct delivery){.mail = mail, handlers, context}, &has_letters, 1) &&
           has_letters;
}

void mail_deliver_all(struct mail *mail, letter_handler *const *handlers, void *context)
{
    while (mail_deliver(mail, handlers, context))
        continue;
}

bool mail_maximum(struct mail *mail, int64_t *values, int count)
{
    return exchange(&(struct delivery){.mail = mail}, values, count);
}

static void add_terms(void *context, const struct letter *letter)
{
    const uint64_t *terms = letter->data;
    uint64_t *sums = context;

    for (size_t i = 0; i < letter->size / sizeof *terms; i++)
        sums[i] += terms[i];
}

/* Member 0 adds up, and its sums are then the maxima. */
bool mail_sum(struct mail *mail, int64_t *values, int count)
{
    mail_send(mail, 0, 0, values, (size_t)count * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = mail->team->member ? INT64_MIN : 0;
    mail_deliver(mail, (letter_handler *[]){add_terms}, values);
    return mail_maximum(mail, values, count);
}

void mail_free(struct mail *mail)
{
    empty_bags(&mail->next, 0);
    empty_bags(&mail->spare, 0);
    ARRAY_FREE(mail->next.all);
    ARRAY_FREE(mail->spare.all);
    ARRAY_FREE(mail->bag_numbers);
    ARRAY_FREE(mail->parcels);
}
