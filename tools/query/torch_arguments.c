#include "query/torch_arguments.h"

#include "trace/model/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The text of a string or of a list; NULL for anything else. */
static const char *argument_text(const struct item *item, const char *key)
{
    struct detail detail;

    return details_find(event_details(item->event), key, &detail) && detail.type >= DETAIL_STRING
               ? detail.text
               : NULL;
}

/* Formats differ in the spaces between a list's items. */
static const char *compact_list(struct answer *answer, const char *list)
{
    if (!list || !answer_check(answer, ARRAY_RESERVE(answer->json, strlen(list) + 1)))
        return "";
    char *at = answer->json.items;

    for (bool is_quoted = false; *list; list++) {
        is_quoted ^= *list == '"';
        if (*list != '"' && (is_quoted || !isspace((unsigned char)*list)))
            *at++ = *list;
    }
    *at = '\0';
    return answer_keep(answer, answer->json.items);
}

const char *torch_input_shapes(struct answer *answer, const struct item *item)
{
    return compact_list(answer,
                        argument_text(item, "Input Dims") ?: argument_text(item, "Input dims"));
}

const char *torch_input_types(struct answer *answer, const struct item *item)
{
    return compact_list(answer, argument_text(item, "Input type"));
}

int64_t torch_external_id(const struct item *item)
{
    int64_t id = item_integer(item, "External id", UNKNOWN);

    id = id >= 0 ? id : item_integer(item, "external id", UNKNOWN);
    return id ?: UNKNOWN;
}

/* A kernel has PyTorch's name of a type, and an operator that of C++. */
static int64_t element_size(const char *type, size_t length)
{
    static const struct {
        const char *names;
        int size;
    } types[] = {
        {",Byte,Char,Bool,QInt8,QUInt8,signed char,unsigned char,", 1},
        {",Half,BFloat16,Short,UInt16,short int,unsigned short,short unsigned int,", 2},
        {",Float,Int,UInt32,QInt32,ComplexHalf,unsigned int,complex<c10::Half>,", 4},
        {",Double,Long,UInt64,ComplexFloat,long int,long long,unsigned long,long unsigned int,"
         "complex<float>,",
         8},
        {",ComplexDouble,complex<double>,", 16},
    };
    size_t prefix = strncmp(type, "c10::", 5) == 0 ? 5 : 0;
    char word[64];

    snprintf(word, sizeof word, ",%.*s,", (int)MIN(length - prefix, 48), type + prefix);
    if (strncmp(word, ",Float8_", 8) == 0 || strncmp(word, ",Float4_", 8) == 0)
        return 1;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcasestr(types[i].names, word))
            return types[i].size;
    return UNKNOWN;
}

static int64_t product_of(int64_t a, int64_t b)
{
    int64_t product;

    return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? UNKNOWN : product;
}

/* Takes compact lists. UNKNOWN unless all inputs are tensors. */
static int64_t bytes_of_inputs(const char *shapes, const char *types)
{
    int64_t all = 0;

    if (*shapes != '[' || *types != '[')
        return UNKNOWN;
    do {
        size_t length = strcspn(++types, ",]");
        int64_t bytes = *++shapes == '[' ? element_size(types, length) : UNKNOWN;

        for (char *rest; bytes >= 0 && *shapes && *shapes != ']'; shapes = rest) {
            bool is_scalar = *shapes == '[' && shapes[1] == ']';
            int64_t extent = strtoll(++shapes, &rest, 10);

            bytes = is_scalar ? bytes : rest == shapes ? UNKNOWN : product_of(bytes, extent);
        }
        if (bytes < 0 || !*shapes++)
            return UNKNOWN;
        add_to(&all, bytes);
        types += length;
    } while (*shapes == ',' && *types == ',');
    return *shapes == ']' && *types == ']' ? all : UNKNOWN;
}

static int64_t stated_bytes(const struct item *item, const char *name)
{
    const struct torch_operation *operation = torch_operation_named(name);
    const char *type = item_text(item, "dtype");
    int64_t count = item_integer(item, "In msg nelems", UNKNOWN);

    if (operation && operation->kind == KIND_RECEIVE)
        count = MAX(count, item_integer(item, "Out msg nelems", UNKNOWN));
    return type ? product_of(count, element_size(type, strlen(type))) : UNKNOWN;
}

static const char *group_of(struct answer *answer, const struct item *item)
{
    const char *name = item_text(item, "Process Group Name");

    return name && *name ? answer_keep(answer, name)
                         : compact_list(answer, argument_text(item, "Process Group Ranks"));
}

bool torch_message_of(struct answer *answer, const struct item *item, struct torch_message *message)
{
    const char *name = item_text(item, "Collective name");
    bool is_backend_call = item->site->torch_backend;

    if (!name && !is_backend_call)
        return false;
    *message = (struct torch_message){
        answer_keep(answer, name ?: strchr(item->site->name, ':') + 1), group_of(answer, item),
        answer_keep(answer, item_text(item, "Process Group Description")),
        name ? stated_bytes(item, name) : UNKNOWN, item_integer(item, "Group size", UNKNOWN)};
    if (strcmp(message->group_description, "undefined") == 0)
        message->group_description = "";
    if (message->bytes < 0 && is_backend_call)
        message->bytes =
            bytes_of_inputs(torch_input_shapes(answer, item), torch_input_types(answer, item));
    return true;
}

void torch_device_name(const struct item *item, char name[DEVICE_NAME_SIZE])
{
    /* By c10::DeviceType. */
    static const char *const types[] = {[0] = "cpu",  [1] = "cuda", [6] = "hip",  [9] = "xla",
                                        [12] = "xpu", [13] = "mps", [15] = "hpu", [19] = "mtia"};
    int64_t type = item_integer(item, "Device Type", 0),
            id = item_integer(item, "Device Id", UNKNOWN);
    int length = type >= 0 && type < (int64_t)COUNT_OF(types) && types[type]
                     ? snprintf(name, DEVICE_NAME_SIZE, "%s", types[type])
                     : snprintf(name, DEVICE_NAME_SIZE, "type%" PRId64, type);

    if (id >= 0)
        snprintf(name + length, (size_t)(DEVICE_NAME_SIZE - length), ":%" PRId64, id);
}
