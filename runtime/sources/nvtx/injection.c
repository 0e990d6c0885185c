/* Every module that has NVTX compiled in loads the library that NVTX_INJECTION64_PATH names, and
 * lets it fill in that module's tables of functions. */
#include "base/compiler.h"
#include "sources/nvtx/annotations.h"
#include "sources/nvtx/other_tools.h"
#include "sources/nvtx/threads.h"

#include <errno.h>

#define ASCII(text) \
    (&(nvtxEventAttributes_t){.messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = (text)})
#define WIDE(text) \
    (&(nvtxEventAttributes_t){.messageType = NVTX_MESSAGE_TYPE_UNICODE, .message.unicode = (text)})
#define CALL(...) (&(struct nvtx_call){__VA_ARGS__})

/* The five ways to say what an event is. */
#define DEFINE_WAYS(type, verb, result)                                                       \
    static type verb##_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes) \
    {                                                                                         \
        result annotate_##verb(CALL(domain, .attributes = attributes));                       \
    }                                                                                         \
    static type verb##_attributes(const nvtxEventAttributes_t *attributes)                    \
    {                                                                                         \
        result verb##_in(NULL, attributes);                                                   \
    }                                                                                         \
    static type verb##_ascii(const char *message)                                             \
    {                                                                                         \
        result verb##_in(NULL, ASCII(message));                                               \
    }                                                                                         \
    static type verb##_wide(const wchar_t *message)                                           \
    {                                                                                         \
        result verb##_in(NULL, WIDE(message));                                                \
    }                                                                                         \
    static type verb##_payloads(nvtxDomainHandle_t domain, const struct payload *payloads,    \
                                size_t count)                                                 \
    {                                                                                         \
        result annotate_##verb(CALL(domain, NULL, payloads, count));                          \
    }

DEFINE_WAYS(void, mark, )
DEFINE_WAYS(int, push, return )
DEFINE_WAYS(nvtxRangeId_t, start, return )

static int pop_payloads(nvtxDomainHandle_t domain, const struct payload *payloads, size_t count)
{
    return annotate_pop(CALL(domain, NULL, payloads, count));
}

static int pop_in(nvtxDomainHandle_t domain)
{
    return pop_payloads(domain, NULL, 0);
}

static int pop(void)
{
    return pop_in(NULL);
}

static void end_payloads(nvtxDomainHandle_t domain, nvtxRangeId_t id,
                         const struct payload *payloads, size_t count)
{
    annotate_end(CALL(domain, NULL, payloads, count), id);
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    end_payloads(domain, id, NULL, 0);
}

static void end(nvtxRangeId_t id)
{
    end_in(NULL, id);
}

static void name_category_in(nvtxDomainHandle_t domain, uint32_t category, const char *name)
{
    int saved_errno = errno;

    domain_register(domain_of(domain), REGISTERED_CATEGORY, category, (void *)lasting_text(name));
    errno = saved_errno;
}

static void name_category_wide_in(nvtxDomainHandle_t domain, uint32_t category, const wchar_t *name)
{
    name_category_in(domain, category, narrow_text(name, (char[SITE_TEXT_LIMIT]){0}));
}

static void name_category(uint32_t category, const char *name)
{
    name_category_in(NULL, category, name);
}

static void name_category_wide(uint32_t category, const wchar_t *name)
{
    name_category_wide_in(NULL, category, name);
}

static void name_thread_wide(uint32_t system_id, const wchar_t *name)
{
    thread_set_name(system_id, narrow_text(name, (char[SITE_TEXT_LIMIT]){0}));
}

/* A string's handle is its text. */
static const char *register_string(nvtxDomainHandle_t domain, const char *text)
{
    (void)domain;
    return lasting_text(text);
}

static const char *register_string_wide(nvtxDomainHandle_t domain, const wchar_t *text)
{
    return register_string(domain, narrow_text(text, (char[SITE_TEXT_LIMIT]){0}));
}

static struct domain *create_domain(const char *name)
{
    int saved_errno = errno;
    struct domain *domain = domain_named(name);

    errno = saved_errno;
    return domain;
}

static struct domain *create_domain_wide(const wchar_t *name)
{
    return create_domain(narrow_text(name, (char[SITE_TEXT_LIMIT]){0}));
}

static uint64_t register_schema(nvtxDomainHandle_t domain, const struct given_schema *schema)
{
    int saved_errno = errno;
    uint64_t id = payloads_register(domain_of(domain), schema);

    errno = saved_errno;
    return id;
}

#define HOOK(function) ((NvtxFunctionPointer)(function))

static const NvtxFunctionPointer core_hooks[] = {
    [NVTX_CBID_CORE_MarkEx] = HOOK(mark_attributes),
    [NVTX_CBID_CORE_MarkA] = HOOK(mark_ascii),
    [NVTX_CBID_CORE_MarkW] = HOOK(mark_wide),
    [NVTX_CBID_CORE_RangeStartEx] = HOOK(start_attributes),
    [NVTX_CBID_CORE_RangeStartA] = HOOK(start_ascii),
    [NVTX_CBID_CORE_RangeStartW] = HOOK(start_wide),
    [NVTX_CBID_CORE_RangeEnd] = HOOK(end),
    [NVTX_CBID_CORE_RangePushEx] = HOOK(push_attributes),
    [NVTX_CBID_CORE_RangePushA] = HOOK(push_ascii),
    [NVTX_CBID_CORE_RangePushW] = HOOK(push_wide),
    [NVTX_CBID_CORE_RangePop] = HOOK(pop),
    [NVTX_CBID_CORE_NameCategoryA] = HOOK(name_category),
    [NVTX_CBID_CORE_NameCategoryW] = HOOK(name_category_wide),
    [NVTX_CBID_CORE_NameOsThreadA] = HOOK(thread_set_name),
    [NVTX_CBID_CORE_NameOsThreadW] = HOOK(name_thread_wide),
};

static const NvtxFunctionPointer domain_hooks[] = {
    [NVTX_CBID_CORE2_DomainMarkEx] = HOOK(mark_in),
    [NVTX_CBID_CORE2_DomainRangeStartEx] = HOOK(start_in),
    [NVTX_CBID_CORE2_DomainRangeEnd] = HOOK(end_in),
    [NVTX_CBID_CORE2_DomainRangePushEx] = HOOK(push_in),
    [NVTX_CBID_CORE2_DomainRangePop] = HOOK(pop_in),
    [NVTX_CBID_CORE2_DomainNameCategoryA] = HOOK(name_category_in),
    [NVTX_CBID_CORE2_DomainNameCategoryW] = HOOK(name_category_wide_in),
    [NVTX_CBID_CORE2_DomainRegisterStringA] = HOOK(register_string),
    [NVTX_CBID_CORE2_DomainRegisterStringW] = HOOK(register_string_wide),
    [NVTX_CBID_CORE2_DomainCreateA] = HOOK(create_domain),
    [NVTX_CBID_CORE2_DomainCreateW] = HOOK(create_domain_wide),
};

static const NvtxFunctionPointer payload_hooks[] = {
    [SLOT_REGISTER_SCHEMA] = HOOK(register_schema),
    [SLOT_MARK] = HOOK(mark_payloads),
    [SLOT_PUSH] = HOOK(push_payloads),
    [SLOT_POP] = HOOK(pop_payloads),
    [SLOT_START] = HOOK(start_payloads),
    [SLOT_END] = HOOK(end_payloads),
};

/* NVTX reports a table's highest id as its size, and ends the table with NULL. */
static bool install(const NvtxExportTableCallbacks *callbacks, NvtxCallbackModule module,
                    const NvtxFunctionPointer *hooks, size_t count)
{
    NvtxFunctionTable table = NULL;
    unsigned size = 0;

    if (!callbacks->GetModuleFunctionTable(module, &table, &size))
        return false;
    for (size_t id = 0; id < count && id <= size; id++)
        if (hooks[id] && table[id])
            *table[id] = hooks[id];
    return true;
}

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);
EXPORTED int InitializeInjectionNvtxExtension(struct extension_module *module);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    int (*other)(NvtxGetExportTableFunc_t) = other_tools_entry(__func__, get_table);
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);

    if (other)
        return other(get_table);
    if (!callbacks || !install(callbacks, NVTX_CB_MODULE_CORE, core_hooks, COUNT_OF(core_hooks)))
        return 0;
    install(callbacks, NVTX_CB_MODULE_CORE2, domain_hooks, COUNT_OF(domain_hooks));
    return 1;
}

int InitializeInjectionNvtxExtension(struct extension_module *module)
{
    const void *caller = module->segment_count ? module->segments->slots : NULL;
    int (*other)(struct extension_module *) = other_tools_entry(__func__, caller);

    if (other)
        return other(module);
    /* Another tool's domains would mean nothing to us. */
    if (module->id != PAYLOAD_MODULE || !caller ||
        other_tools_entry("InitializeInjectionNvtx2", caller))
        return 0;
    for (size_t slot = 0; slot < MIN(COUNT_OF(payload_hooks), module->segments->slot_count); slot++)
        if (payload_hooks[slot])
            module->segments->slots[slot] = (intptr_t)payload_hooks[slot];
    return 1;
}
