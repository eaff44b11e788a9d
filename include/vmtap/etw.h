/*
 * What the generated <vmtap/probes.h> needs to write TraceLogging events. Not for direct use.
 *
 * Each executable or DLL registers the provider while it is loaded. The four ETW functions are
 * declared here under private names, so that an engine does not get <windows.h>.
 */
#ifndef VMTAP_ETW_H
#define VMTAP_ETW_H

#include <vmtap/base.h>

#include <string.h>

#ifndef _WIN64
#error "these vmtap headers send ETW events, and need a compiler for 64-bit Windows"
#endif
#if VMTAP_LINKED
#error "Windows has no libvmtap: compile with -DVMTAP_PROBES_ONLY"
#endif

VMTAP_BEGIN_C_

/* Keywords. Sessions name these numbers: add to them, never change one. */
#define VMTAP_ETW_CONTEXTS 0x1U
#define VMTAP_ETW_GC 0x2U
#define VMTAP_ETW_COMPILES 0x4U
#define VMTAP_ETW_TASKS 0x8U
#define VMTAP_ETW_MARKS 0x10U
#define VMTAP_ETW_CALLS 0x100U
#define VMTAP_ETW_OBJECTS 0x200U

/* The cheap events are informational, and the costly ones verbose. */
#define VMTAP_ETW_LEVEL_(keyword) ((keyword) < VMTAP_ETW_CALLS ? 4 : 5)
#define VMTAP_ETW_ENABLED_(keyword) VMTAP_UNLIKELY_(VMTAP_LOAD_(vmtap_etw_.keywords) & (keyword))

/* EVENT_DESCRIPTOR */
struct vmtap_etw_event_ {
    uint16_t id;
    uint8_t version, channel, level, opcode;
    uint16_t task;
    uint64_t keyword;
};

/* EVENT_DATA_DESCRIPTOR */
struct vmtap_etw_data_ {
    uint64_t address;
    uint32_t size, type;
};

struct vmtap_etw_provider_ {
    uint32_t keywords; /* those that some session wants */
    uint32_t users;    /* source files whose constructor has run; the loader serialises them */
    uint64_t handle;
};

VMTAP_DECLARED_PER_BINARY_ struct vmtap_etw_provider_ vmtap_etw_;
VMTAP_PER_BINARY_ struct vmtap_etw_provider_ vmtap_etw_ = {0, 0, 0};

typedef void vmtap_etw_callback_(const void *session, uint32_t control, uint8_t level, uint64_t any,
                                 uint64_t all, void *filter, void *context);

uint32_t vmtap_etw_register_(const void *guid, vmtap_etw_callback_ *callback, void *context,
                             uint64_t *handle) __asm__("EventRegister");
uint32_t vmtap_etw_unregister_(uint64_t handle) __asm__("EventUnregister");
uint32_t vmtap_etw_inform_(uint64_t handle, int kind, const void *information,
                           uint32_t size) __asm__("EventSetInformation");
uint32_t vmtap_etw_transfer_(uint64_t handle, const struct vmtap_etw_event_ *event,
                             const void *activity, const void *related, uint32_t count,
                             struct vmtap_etw_data_ *data) __asm__("EventWriteTransfer");

/* The provider's traits: their 16-bit size, then its name. */
#define VMTAP_ETW_TRAITS_ "\10\0vmtap"

/* ETW passes the union of all sessions. A level or a mask of 0 asks for everything. */
VMTAP_STATIC_ void vmtap_etw_control_(const void *session, uint32_t control, uint8_t level,
                                      uint64_t any, uint64_t all, void *filter, void *context)
{
    enum { VMTAP_ETW_DISABLE_, VMTAP_ETW_ENABLE_ };
    uint32_t keywords = 0;
    uint32_t keyword;
    (void)session, (void)filter, (void)context;
    if (control > VMTAP_ETW_ENABLE_)
        return;
    for (keyword = 1; control == VMTAP_ETW_ENABLE_ && keyword <= VMTAP_ETW_OBJECTS; keyword <<= 1)
        if ((!level || level >= VMTAP_ETW_LEVEL_(keyword)) && (!any || (any & keyword)) &&
            (all & keyword) == all)
            keywords |= keyword;
    VMTAP_STORE_(vmtap_etw_.keywords, keywords);
}

/* The priority puts it before the engine's own constructors. */
static __attribute__((constructor(101))) void vmtap_etw_load_(void)
{
    enum { VMTAP_ETW_SET_TRAITS_ = 2 };
    /* The standard hash of the name, so that tools find the provider as *vmtap. */
    static const struct {
        uint32_t first;
        uint16_t second, third;
        uint8_t rest[8];
    } guid = {0xfca141cc, 0x5e01, 0x510e, {0x0e, 0x73, 0x17, 0xe4, 0x0c, 0x53, 0x10, 0x5f}};
    if (vmtap_etw_.users++ == 0 &&
        vmtap_etw_register_(&guid, vmtap_etw_control_, NULL, &vmtap_etw_.handle) == 0)
        vmtap_etw_inform_(vmtap_etw_.handle, VMTAP_ETW_SET_TRAITS_, VMTAP_ETW_TRAITS_,
                          sizeof VMTAP_ETW_TRAITS_);
}

/* Without this, ETW would call back into a DLL that is gone. */
static __attribute__((destructor(101))) void vmtap_etw_unload_(void)
{
    if (--vmtap_etw_.users == 0 && vmtap_etw_.handle) {
        vmtap_etw_unregister_(vmtap_etw_.handle);
        VMTAP_STORE_(vmtap_etw_.keywords, 0);
        vmtap_etw_.handle = 0;
    }
}

VMTAP_STATIC_ struct vmtap_etw_data_ vmtap_etw_bytes_(const void *bytes, size_t size, uint32_t type)
{
    struct vmtap_etw_data_ data = {VMTAP_ID(bytes), (uint32_t)size, type};
    return data;
}

VMTAP_STATIC_ struct vmtap_etw_data_ vmtap_etw_text_(const char *text)
{
    return vmtap_etw_bytes_(text ? text : "", text ? strlen(text) + 1 : 1, 0);
}

/* `metadata` begins with its 16-bit size. The fields are in `data` from its third element on. */
VMTAP_STATIC_ void vmtap_etw_write_(uint32_t keyword, const char *metadata,
                                    struct vmtap_etw_data_ *data, uint32_t count)
{
    enum { VMTAP_ETW_EVENT_METADATA_ = 1, VMTAP_ETW_PROVIDER_METADATA_, VMTAP_ETW_CHANNEL_ = 11 };
    struct vmtap_etw_event_ event = {0, 0, VMTAP_ETW_CHANNEL_, 0, 0, 0, keyword};
    uint16_t size;
    event.level = VMTAP_ETW_LEVEL_(keyword);
    memcpy(&size, metadata, sizeof size);
    data[0] =
        vmtap_etw_bytes_(VMTAP_ETW_TRAITS_, sizeof VMTAP_ETW_TRAITS_, VMTAP_ETW_PROVIDER_METADATA_);
    data[1] = vmtap_etw_bytes_(metadata, size, VMTAP_ETW_EVENT_METADATA_);
    vmtap_etw_transfer_(vmtap_etw_.handle, &event, NULL, NULL, count, data);
}

VMTAP_END_C_

#endif
