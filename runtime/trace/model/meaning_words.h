/* The words for meanings, roles and kinds of communicators in JSON and in Perfetto's format. */
#ifndef RANKWEAVE_TRACE_MODEL_MEANING_WORDS_H
#define RANKWEAVE_TRACE_MODEL_MEANING_WORDS_H

#include "base/compiler.h"
#include "trace/model/model.h"

/* The field of an event whose name and category would be taken for something else. */
#define MEANING_KEY "meaning"

enum {
    MEANING_TEXT_SIZE = 128
};

/* Such as "span" or "mpi all_to_all nonblocking". Returns `text`. */
const char *meaning_text(struct meaning meaning, char text[MEANING_TEXT_SIZE]);
/* Skips the words that it does not know. False if that is all of them. */
MUST_CHECK bool meaning_parse(const char *text, struct meaning *meaning);

const char *track_role_word(enum track_role role);
const char *comm_kind_word(enum comm_kind kind);
/* For NULL, or an unknown word, these give the first of their kind. */
enum track_role track_role_of_word(const char *word);
enum comm_kind comm_kind_of_word(const char *word);

/* Which argument shows the `tag` of a call's end, or of a message. */
enum tag_argument {
    SHOWN_AS_TAG,
    SHOWN_AS_LEVEL,
    SHOWN_AS_EXCLUSIVE /* a bool */
};

#define LEVEL_KEY "level"
#define EXCLUSIVE_KEY "exclusive"

static inline enum tag_argument tag_argument_of(enum site_kind kind, int32_t tag)
{
    return kind == KIND_CONTROL                                   ? SHOWN_AS_LEVEL
           : kind == KIND_WINDOW_LOCK && tag <= LOCK_IS_EXCLUSIVE ? SHOWN_AS_EXCLUSIVE
                                                                  : SHOWN_AS_TAG;
}

#endif
