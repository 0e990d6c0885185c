#include "sources/nccl/texts.h"

#include "record/session/session.h"
#include "spool/format/nccl_format.h"

#include <string.h>

enum {
    GUESS_BITS = 10
};

static struct known_text {
    char text[NCCL_TEXT_SIZE];
    bool is_written;
    uint32_t session; /* the last one in which it was defined */
} texts[NCCL_TEXT_LIMIT];

static uint32_t last_number;
/* By address. NCCL's texts are constants, but it does not promise that. */
static uint8_t guesses[1 << GUESS_BITS];

static bool holds(uint32_t number, const char *text)
{
    return __atomic_load_n(&texts[number].is_written, __ATOMIC_ACQUIRE) &&
           strncmp(texts[number].text, text, NCCL_TEXT_SIZE - 1) == 0;
}

/* Two threads may add the same text, which then has two numbers. */
static uint8_t find_or_add(const char *text)
{
    uint32_t last = __atomic_load_n(&last_number, __ATOMIC_RELAXED);

    for (uint32_t number = 1; number <= MIN(last, NCCL_TEXT_LIMIT - 1); number++)
        if (holds(number, text))
            return (uint8_t)number;
    if (last >= NCCL_TEXT_LIMIT ||
        (last = __atomic_add_fetch(&last_number, 1, __ATOMIC_RELAXED)) >= NCCL_TEXT_LIMIT)
        return 0;
    memcpy(texts[last].text, text, strnlen(text, NCCL_TEXT_SIZE - 1));
    __atomic_store_n(&texts[last].is_written, true, __ATOMIC_RELEASE);
    return (uint8_t)last;
}

uint8_t nccl_text_number(const char *text, uint32_t session)
{
    if (!text)
        return 0;
    uint8_t *guess = &guesses[(uintptr_t)text * UINT64_C(0x9e3779b97f4a7c15) >> (64 - GUESS_BITS)];
    uint8_t number = __atomic_load_n(guess, __ATOMIC_RELAXED);

    if (UNLIKELY(!holds(number, text))) {
        number = find_or_add(text);
        __atomic_store_n(guess, number, __ATOMIC_RELAXED);
    }
    struct known_text *known = &texts[number];
    if (UNLIKELY(__atomic_load_n(&known->session, __ATOMIC_ACQUIRE) != session) && number) {
        session_define(BLOCK_NCCL_TEXT, &(struct nccl_text_block){number}, known->text,
                       strlen(known->text));
        __atomic_store_n(&known->session, session, __ATOMIC_RELEASE);
    }
    return number;
}
