/*
 * Stands in for an ETW session, through the linker's --wrap, because Wine's calls do nothing.
 *
 * ETW_SESSION holds a level and the two keyword masks. Each call becomes a line of etw.log, with
 * every buffer as TYPE:HEX-BYTES. The types come from mingw-w64's <evntprov.h>, not from vmtap.
 */
#include <windows.h>

#include <evntprov.h>
#include <stdio.h>
#include <stdlib.h>

enum { HANDLE_VALUE = 0x7e57 };

static FILE *capture;
static CRITICAL_SECTION lock;

static void put_bytes(unsigned long type, const unsigned char *bytes, size_t size)
{
    fprintf(capture, " %lu:", type);
    for (size_t at = 0; at < size; at++)
        fprintf(capture, "%02x", bytes[at]);
}

ULONG __wrap_EventRegister(LPCGUID guid, PENABLECALLBACK callback, PVOID context, PREGHANDLE handle)
{
    const char *session = getenv("ETW_SESSION");
    unsigned level;
    unsigned long long any;
    unsigned long long all;
    capture = fopen("etw.log", "ab");
    if (!capture)
        abort();
    InitializeCriticalSection(&lock);
    fputs("register", capture);
    put_bytes(0, (const unsigned char *)guid, sizeof *guid);
    fputc('\n', capture);
    /* As on Windows, a session that is already there calls back before the handle is known. */
    if (session && sscanf(session, "%u %llx %llx", &level, &any, &all) == 3)
        callback(guid, 1, (UCHAR)level, any, all, NULL, context);
    /* A request to capture state changes nothing, and a session's end turns everything off. */
    callback(guid, getenv("ETW_SESSION_ENDS") ? 0 : 2, 0, 0, 0, NULL, context);
    *handle = HANDLE_VALUE;
    return 0;
}

ULONG __wrap_EventSetInformation(REGHANDLE handle, EVENT_INFO_CLASS kind, PVOID bytes, ULONG size)
{
    fputs(handle == HANDLE_VALUE ? "inform" : "wrong-handle", capture);
    put_bytes(kind, bytes, size);
    fputc('\n', capture);
    return 0;
}

ULONG __wrap_EventWriteTransfer(REGHANDLE handle, PCEVENT_DESCRIPTOR event, LPCGUID activity,
                                LPCGUID related, ULONG count, PEVENT_DATA_DESCRIPTOR data)
{
    EnterCriticalSection(&lock);
    fprintf(capture, "%s %u %u %llu",
            handle == HANDLE_VALUE && !activity && !related ? "write" : "wrong-handle",
            event->Channel, event->Level, event->Keyword);
    for (ULONG at = 0; at < count; at++)
        put_bytes(data[at].Reserved, (const unsigned char *)(ULONG_PTR)data[at].Ptr, data[at].Size);
    fputc('\n', capture);
    LeaveCriticalSection(&lock);
    return 0;
}

ULONG __wrap_EventUnregister(REGHANDLE handle)
{
    fputs(handle == HANDLE_VALUE ? "unregister\n" : "wrong-handle\n", capture);
    fflush(capture);
    return 0;
}
