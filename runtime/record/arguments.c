#include "record/arguments.h"

#include "base/utf8.h"

_Static_assert((int)RANKWEAVE_TYPE_INT == DETAIL_INTEGER &&
                   (int)RANKWEAVE_TYPE_FLOAT == DETAIL_REAL &&
                   (int)RANKWEAVE_TYPE_BOOL == DETAIL_BOOL &&
                   (int)RANKWEAVE_TYPE_STRING == DETAIL_STRING,
               "the types are stored as they are given");

bool detail_of_arg(const rankweave_arg *arg, struct detail *detail)
{
    *detail = (struct detail){.key = arg->key ? arg->key : "", .type = (enum detail_type)arg->type};
    if (arg->type == RANKWEAVE_TYPE_STRING) {
        detail->text = arg->text ? arg->text : "";
        detail->length = utf8_cut(detail->text, NOTE_TEXT_LIMIT);
    } else if (arg->type == RANKWEAVE_TYPE_FLOAT) {
        detail->real = arg->real;
    } else {
        detail->integer = arg->integer;
    }
    return arg->type >= RANKWEAVE_TYPE_INT && arg->type <= RANKWEAVE_TYPE_STRING;
}
