#include "runtime/os/log.h"

#include "format/lock.h"

#include <stdarg.h>
#include <stdio.h>
#include <vmtap/control.h>

enum { SLOTS = 8 };
enum { EMPTY, FILLING, FULL };

static struct slot {
    atomic_int status;
    char text[1024];
} slots[SLOTS];

static vmtap_logger *_Atomic host_logger;
static atomic_uint left_out;
static atomic_bool delivering;
atomic_bool vmt_log_has_news;

void vmtap_set_logger(vmtap_logger *logger)
{
    host_logger = logger;
}

static struct slot *claim_slot(void)
{
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        int empty = EMPTY;
        if (atomic_compare_exchange_strong(&slot->status, &empty, FILLING))
            return slot;
    }
    return NULL;
}

void vmt_log(const char *format, ...)
{
    if (!host_logger)
        return;
    struct slot *slot = claim_slot();
    if (slot) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(slot->text, sizeof slot->text, format, arguments);
        va_end(arguments);
        slot->status = FULL;
    } else {
        left_out++;
    }
    vmt_log_has_news = true;
}

static void tell(const char *message)
{
    vmtap_logger *logger = host_logger;
    if (logger)
        logger(message);
}

void vmt_log_deliver(void)
{
    int cancel_state;
    if (!vmt_log_waits() || atomic_exchange(&delivering, true))
        return;
    VMT_ASSERT(!vmt_ranks_held());
    /* An engine does not expect its thread to end inside an event. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    vmt_log_has_news = false;
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        if (slot->status == FULL) {
            tell(slot->text);
            slot->status = EMPTY;
        }
    }
    unsigned more = atomic_exchange(&left_out, 0);
    if (more) {
        char text[64];
        snprintf(text, sizeof text, "%u more messages were left out", more);
        tell(text);
    }
    delivering = false;
    pthread_setcancelstate(cancel_state, &cancel_state);
}

void vmt_log_forget(void)
{
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        if (slot->status != EMPTY)
            slot->status = EMPTY;
    left_out = 0;
    delivering = false;
}
