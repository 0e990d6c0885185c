#include "parallel/orders.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum letter_kind {
    LETTER_ORDER,
    LETTER_REPLY
};

struct member member;

/* Orders wait until the delivery is over, since the leader could not go on sending to others while
 * one member works. Each follows its size. */
static struct pack waiting_orders;

static void send_letter(int32_t receiver, enum letter_kind kind, enum order order)
{
    uint64_t number = order;

    if (check_memory(!member.letter.out_of_memory))
        mail_send_joined(&member.mail, receiver, kind, &number, sizeof number,
                         member.letter.bytes.items, member.letter.bytes.count);
}

void order(int32_t receiver, enum order order)
{
    send_letter(receiver, LETTER_ORDER, order);
    member.letter.bytes.count = 0;
}

void order_from_all(enum order order)
{
    for (int32_t receiver = 0; receiver < member.team->size; receiver++)
        send_letter(receiver, LETTER_ORDER, order);
    member.letter.bytes.count = 0;
}

void reply(void)
{
    send_letter(0, LETTER_REPLY, 0);
    member.letter.bytes.count = 0;
}

static void keep_order(void *unused, const struct letter *letter)
{
    (void)unused;
    pack_number(&waiting_orders, letter->size);
    pack_bytes(&waiting_orders, letter->data, letter->size);
    check_memory(!waiting_orders.out_of_memory);
}

struct reply_taking {
    reply_taker *take;
    void *context;
};

static void take_reply(void *context, const struct letter *letter)
{
    const struct reply_taking *taking = context;
    const char *data = letter->data;
    struct unpack unpack = {data + sizeof(uint64_t), data + letter->size, letter->sender, false};

    taking->take(taking->context, &unpack);
    check_memory(!unpack.out_of_memory);
}

static void deliver(struct reply_taking *taking)
{
    static letter_handler *const handlers[] = {
        [LETTER_ORDER] = keep_order, [LETTER_REPLY] = take_reply};

    if (member.mail.failed_here && !member.has_said_why)
        fail_here(OUT_OF_MEMORY);
    mail_deliver(&member.mail, handlers, taking);
}

/* All members do. An order that they carry out together must find all of them well. */
static void take_orders(void)
{
    deliver(NULL);
    bool are_well = mail_all_are_well(&member.mail);

    for (size_t at = 0; are_well && at < waiting_orders.bytes.count;) {
        struct unpack letter = {.at = waiting_orders.bytes.items + at};
        size_t size = unpack_number(&letter);

        letter.end = letter.at + size;
        at += sizeof(uint64_t) + size;
        if (!member.mail.failed_here)
            member.handlers[unpack_number(&letter)](&letter);
        check_memory(!letter.out_of_memory);
    }
    ARRAY_FREE(waiting_orders.bytes);
}

bool await_replies(reply_taker *take, void *context)
{
    take_orders();
    deliver(&(struct reply_taking){take, context});
    return !member.mail.failed && !member.mail.failed_here;
}

void follow_orders(void)
{
    while (!member.is_dismissed && !member.mail.failed)
        await_replies(NULL, NULL);
}

void fail_here(const char *format, ...)
{
    char cause[ERROR_SIZE], host[PROCESS_TEXT_SIZE] = "";
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    gethostname(host, sizeof host - 1);
    if (!member.has_said_why)
        notice("process %d on %s: %s", member.team->member, host, cause);
    member.has_said_why = member.mail.failed_here = true;
}
