#include "sources/cuda/properties.h"

#include <rankweave.h>

#include <stdio.h>
#include <string.h>

static int attribute_of(CUdevice device, CUdevice_attribute attribute)
{
    int value = 0;

    driver.device_attribute(&value, attribute, device);
    return value;
}

/* As nvidia-smi shows it. Only its name tells that a device is a MIG instance. */
static void write_uuid(CUdevice device, const char *name, char *at)
{
    CUuuid uuid = {0};

    driver.device_uuid(&uuid, device);
    at += sprintf(at, "%s", strstr(name, " MIG ") ? "MIG" : "GPU");
    for (int i = 0; i < 16; i++)
        at += sprintf(at, "%s%02x", i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
                      (unsigned char)uuid.bytes[i]);
}

void properties_record(CUdevice device)
{
    char name[256] = "", bus[32] = "", uuid[48], capability[32], release[32];
    size_t memory_bytes = 0;
    int version = 0;

    driver.device_name(name, sizeof name - 1, device);
    driver.device_bus(bus, sizeof bus - 1, device);
    driver.device_memory(&memory_bytes, device);
    driver.version(&version);
    write_uuid(device, name, uuid);
    snprintf(release, sizeof release, "%d.%d", version / 1000, version % 1000 / 10);
    snprintf(capability, sizeof capability, "%d.%d",
             attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
             attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));

    rankweave_arg facts[] = {
        rankweave_string("name", name),
        rankweave_string("uuid", uuid),
        rankweave_string("pci_bus_id", bus),
        rankweave_string("compute_capability", capability),
        rankweave_int("multiprocessors",
                      attribute_of(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)),
        rankweave_int("memory_bytes", (int64_t)memory_bytes),
        rankweave_string("cuda_version", release),
    };
    char keys[COUNT_OF(facts)][48];
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        snprintf(keys[i], sizeof keys[i], "gpu%d_%s", device, facts[i].key);
        facts[i].key = keys[i];
    }
    rankweave_set_metadata(facts, COUNT_OF(facts));
}
