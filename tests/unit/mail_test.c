/* Letters of any size arrive whole and in order, and one member's failure stops all. */
#include "support/check.h"
#include "trace/team/mail.h"
#include "trace/team/thread_team.h"

enum {
    MEMBERS = 3
};

static const size_t sizes[] = {0, 5, 2 * PARCEL_SIZE_LIMIT + 1, 8};

static void take_letter(void *context, const struct letter *letter)
{
    size_t *taken = (size_t *)context + letter->sender, wrong = 0;

    CHECK_EQ(letter->size, sizes[(*taken)++]);
    for (size_t i = 0; i < letter->size; i++)
        wrong += ((const uint8_t *)letter->data)[i] != (i + (size_t)letter->sender) % 251;
    CHECK_EQ(wrong, 0);
}

static void run_member(struct team *team, void *context)
{
    struct mail mail = {.team = team};
    size_t taken[MEMBERS] = {0};
    int64_t sums[] = {team->member, -1};

    (void)context;
    for (size_t n = 0; n < COUNT_OF(sizes) * MEMBERS; n++) {
        uint8_t *room = mail_write(&mail, (int32_t)(n % MEMBERS), 0, sizes[n / MEMBERS]);

        for (size_t i = 0; room && i < sizes[n / MEMBERS]; i++)
            room[i] = (uint8_t)((i + (size_t)team->member) % 251);
    }
    CHECK(mail_deliver(&mail, (letter_handler *[]){take_letter}, taken));
    for (int sender = 0; sender < MEMBERS; sender++)
        CHECK_EQ(taken[sender], COUNT_OF(sizes));
    CHECK(mail_sum(&mail, sums, COUNT_OF(sums)));
    CHECK_EQ(sums[0], 0 + 1 + 2);
    CHECK_EQ(sums[1], -MEMBERS);
    mail_check(&mail, team->member != 1);
    CHECK(!mail_all_are_well(&mail));
    mail_free(&mail);
}

int main(void)
{
    CHECK(thread_team_run(&(struct team){.size = MEMBERS}, run_member, NULL));
    return check_result();
}
