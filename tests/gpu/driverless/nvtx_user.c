/* Annotated with NVIDIA's own headers, in the way that its argument names. */
#include <rankweave.h>

#include "support/check.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif
#ifdef WITH_MPI
#include <mpi.h>
#endif

#define EVENT(text, ...)                                                                       \
    (&(nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,                     \
                              .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = (text), \
                              __VA_ARGS__})

static void *end_elsewhere(void *range)
{
    nvtxNameOsThreadW((uint32_t)gettid(), L"r\u00e9ader");
    nvtxRangePushA("reading");
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    nvtxRangePop();
    return NULL;
}

static void kinds(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"solver");
    nvtxEventAttributes_t registered = *EVENT(NULL, .category = 7);
    char changing[] = "registered";
    pthread_t thread;

    CHECK(nvtxDomainCreateA("solver") == domain);
    nvtxDomainNameCategoryA(domain, 7, "io");
    registered.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    registered.message.registered = nvtxDomainRegisterStringA(domain, changing);
    *changing = 'X';
    errno = EDOM;
    CHECK_EQ(nvtxRangePushW(L"wide \u00e9\u4e16\U0001f600\xd800"), 0);
    CHECK_EQ(nvtxRangePushEx(EVENT("colored", .colorType = NVTX_COLOR_ARGB, .color = 0xff12ab34,
                                   .category = 7)),
             1);
    CHECK_EQ(nvtxDomainRangePushEx(domain, &registered), 0);
    CHECK_EQ(nvtxDomainRangePop(domain), 0);
    CHECK(nvtxDomainRangePop(domain) < 0);
    CHECK_EQ(nvtxRangePop(), 1);
    CHECK_EQ(nvtxRangePop(), 0);
    CHECK_EQ(errno, EDOM);
    nvtxMarkEx(EVENT("mark", .payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64,
                     .payload.ullValue = UINT64_MAX));
    nvtxMarkEx(
        EVENT("mark", .payloadType = NVTX_PAYLOAD_TYPE_INT64, .payload.llValue = -5000000000));
    nvtxMarkEx(EVENT("mark", .payloadType = NVTX_PAYLOAD_TYPE_DOUBLE, .payload.dValue = 0.25));
    nvtxMarkEx(EVENT("mark", .payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT32,
                     .payload.uiValue = 4000000000));
    nvtxMarkEx(EVENT("mark", .payloadType = NVTX_PAYLOAD_TYPE_INT32, .payload.iValue = -3));
    nvtxMarkEx(EVENT("mark", .payloadType = NVTX_PAYLOAD_TYPE_FLOAT, .payload.fValue = 1.5F));
    nvtxMarkA(NULL);
    nvtxMarkW(NULL);
    nvtxMarkEx(NULL);
    nvtxRangeId_t first = nvtxRangeStartA("travelling"),
                  second = nvtxDomainRangeStartEx(domain, EVENT("staying", ));
    pthread_create(&thread, NULL, end_elsewhere, &first);
    pthread_join(thread, NULL);
    nvtxDomainRangeEnd(domain, second);
    nvtxRangeEnd(second);
    nvtxRangeEnd(0);
    nvtxRangeEnd(UINT64_MAX);
    nvtxDomainDestroy(domain);
}

#ifdef NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE
static void payloads(void)
{
    struct {
        int8_t small;
        double real;
        const char *name;
        uint16_t hidden, count;
    } value = {-2, 0.5, "from payload", 1, 60000};
    nvtxPayloadSchemaEntry_t entries[] = {
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_INT8, .name = "small"},
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE, .name = "real"},
        {NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE, .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING},
        {NVTX_PAYLOAD_ENTRY_FLAG_HIDE, NVTX_PAYLOAD_ENTRY_TYPE_UINT16, .name = "hidden"},
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_UINT16, .name = "count"},
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_INT64, .name = "beyond its size"},
        {0}};
    nvtxPayloadSchemaAttr_t schema = {NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                                          NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES,
                                      .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, .entries = entries};
    nvtxPayloadData_t data = {nvtxPayloadSchemaRegister(NULL, &schema), sizeof value, &value};

    nvtxMarkPayload(NULL, &data, 1);
    nvtxRangeEndPayload(NULL, nvtxRangeStartPayload(NULL, &data, 1), NULL, 0);
    nvtxRangePushPayload(NULL, &data, 1);
    value.count = 7;
    nvtxRangePopPayload(NULL, &data, 1);
}
#endif

/* Each of the three ends before the next, and begins before it too. */
static void interleaved(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("other");

    nvtxRangePushA("first");
    RANKWEAVE_BEGIN("span");
    nvtxDomainRangePushEx(domain, EVENT("second", ));
    nvtxRangePushA("inner");
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    nvtxRangePop();
    nvtxRangePop();
    RANKWEAVE_END();
    nvtxDomainRangePop(domain);
}

static void filtered(void)
{
    nvtxRangePushA("outer");
    rankweave_set_categories("-nvtx");
    nvtxRangePushA("hidden");
    rankweave_set_categories(NULL);
    nvtxRangePop();
    for (int i = 0; i < 1100; i++)
        nvtxRangePushA("deep");
    for (int i = 0; i < 1100; i++)
        nvtxRangePop();
    nvtxMarkA("inside");
    nvtxRangePop();
}

static void killed(void)
{
    nvtxRangePushA("open");
    if (fork() == 0) {
        nvtxRangePushA("child");
        nvtxRangePop();
        nvtxRangePop();
        exit(0);
    }
    wait(NULL);
    nvtxMarkA("last");
    raise(SIGKILL);
}

static void *annotate_much(void *unused)
{
    nvtxNameOsThreadA((uint32_t)getpid(), "named by others");
    for (int i = 0; i < 3000; i++) {
        nvtxDomainHandle_t domain = nvtxDomainCreateA(i % 2 ? "odd" : "even");

        nvtxDomainNameCategoryA(domain, 1, "work");
        nvtxDomainRangePushEx(domain, EVENT("busy", .category = 1));
        nvtxDomainRangePop(domain);
    }
    return unused;
}

static void threads(void)
{
    pthread_t workers[3];

    nvtxRangePushA("early");
    nvtxRangePop();
    for (int i = 0; i < 3; i++)
        pthread_create(&workers[i], NULL, annotate_much, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(workers[i], NULL);
    nvtxRangePushA("late");
    nvtxRangePop();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        {"kinds", kinds},       {"interleaved", interleaved}, {"filtered", filtered},
        {"killed", killed},     {"threads", threads},
#ifdef NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE
        {"payloads", payloads},
#endif
    };

    if (argc > 2)
        CHECK_EQ(rankweave_enable(argv[2]), 0);
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) != 0)
            continue;
#ifdef WITH_MPI
        MPI_Init(&argc, &argv);
        ways[i].run();
        MPI_Finalize();
#else
        ways[i].run();
#endif
        return check_result();
    }
    return 77;
}
