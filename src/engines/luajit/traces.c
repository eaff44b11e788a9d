/*
 * Traces: the frames that they inline, their compiles and aborts, and their code.
 *
 * Recording runs in step with the program, so it is no span. A compile is the optimizing and
 * assembling of a trace. An abort is a failed compile of no length, whose source tells the reason.
 */
#include "tap.h"

#include "lj_trace.h"

#include <stdio.h>

/* An operand of IR_PROF must stay below the references of constants. */
enum { MAX_SITES = 2048, PLACE_BYTES = 64 };

static Tap *tap_of_jit(jit_State *J)
{
    return J2G(J)->tap.state;
}

static uint16_t find_site(TapRecorder *recorder, TapSite site)
{
    for (uint16_t index = recorder->count; --index > site.caller;) {
        const TapSite *known = &recorder->sites[index];
        if (known->label == site.label && known->caller == site.caller && known->slot == site.slot)
            return index;
    }
    if (recorder->count == MAX_SITES || !site.label)
        return 0;
    recorder->sites[recorder->count] = site;
    return recorder->count++;
}

/* A trace has at most LJ_MAX_JSLOTS slots, which bounds the recursion. */
static uint16_t site_of(Tap *tap, cTValue *frame, cTValue *first)
{
    cTValue *own = frame_isvarg(frame) && frame > first ? frame_prevd(frame) : frame;
    uint16_t caller = own > first ? site_of(tap, frame_prev(own), first) : 0;
    if (own > first && !caller)
        return 0;
    if (!tvisfunc(frame - 1))
        return caller;
    return find_site(&tap->recorder,
                     (TapSite){tap_frame_label(tap, frame), caller, (uint16_t)(frame - first)});
}

/*
 * In a function that calls itself, a later poll finds the same function over the same callers. One
 * poll in each root trace is then enough, as every cycle of traces has a root in it.
 */
static TapStep end_site(jit_State *J, uint16_t site, const char *next)
{
    TapRecorder *recorder = &tap_of_jit(J)->recorder;
    bool polls = !site || recorder->sites[site].label != next || (!J->parent && !recorder->polled);
    recorder->moved = true;
    recorder->polled |= polls;
    return (TapStep){site, 1, polls};
}

static uint16_t find_current(jit_State *J)
{
    Tap *tap = tap_of_jit(J);
    tap->recorder.proto = J->pt;
    tap->recorder.slot = J->baseslot;
    return tap->recorder.sites ? site_of(tap, J->L->base - 1, J->L->base - J->baseslot + LJ_FR2)
                               : 0;
}

TapStep lj_tap_step(jit_State *J)
{
    TapRecorder *recorder = &tap_of_jit(J)->recorder;
    uint16_t before = recorder->current;
    bool ended = recorder->stepped_down;
    recorder->stepped_down = false;
    if (ended || !J->pt || J->pt != recorder->proto || J->baseslot != recorder->slot)
        recorder->current = find_current(J);
    if (ended || recorder->current == before)
        return (TapStep){0};
    return end_site(J, before, recorder->sites[recorder->current].label);
}

TapStep lj_tap_step_down(jit_State *J, const GCproto *caller)
{
    TapRecorder *recorder = &tap_of_jit(J)->recorder;
    recorder->stepped_down = true;
    return end_site(J, recorder->current, caller->tap_label);
}

uint16_t lj_tap_last_site(jit_State *J)
{
    return tap_of_jit(J)->recorder.current;
}

void lj_tap_trace_start(jit_State *J)
{
    TapRecorder *recorder = &tap_of_jit(J)->recorder;
    recorder->count = 1;
    recorder->first = recorder->current = 0;
    recorder->stepped_down = recorder->moved = recorder->polled = false;
    if (!J2G(J)->tap.polls)
        return;
    if (!recorder->sites)
        recorder->sites = calloc(MAX_SITES, sizeof *recorder->sites);
    recorder->first = recorder->current = find_current(J);
}

static const char *describe_place(char text[PLACE_BYTES], const GCproto *proto, const BCIns *pc)
{
    char buffer[TAP_SOURCE_BYTES];
    uint32_t line = tap_line(proto, pc);
    const char *file = tap_file(proto_chunknamestr(proto), buffer);
    if (proto->firstline < 0)
        return proto->tap_label;
    snprintf(text, PLACE_BYTES, line ? "%.50s:%u" : "%.50s", file, line);
    return text;
}

static const char *describe_start(char text[PLACE_BYTES], const GCtrace *T)
{
    return describe_place(text, gco2pt(gcref(T->startpt)), mref(T->startpc, const BCIns));
}

/* In a built-in function, the place is that of its call. */
static const char *describe_stop(char text[PLACE_BYTES], const jit_State *J)
{
    cTValue *frame = J->L->base - 1;
    const BCIns *pc = J->pc;
    for (; frame > tvref(J->L->stack) + LJ_FR2; frame = frame_prev(frame)) {
        const GCfunc *function = frame_func(frame);
        if (isluafunc(function) && funcproto(function)->firstline >= 0)
            return describe_place(text, funcproto(function), pc);
        if (frame_islua(frame) || frame_iscont(frame))
            pc = (frame_islua(frame) ? frame_pc(frame) : frame_contpc(frame)) - 1;
    }
    return "?";
}

/* LuaJIT's own words, with the name of the bytecode or the built-in that they leave open. */
static void describe_reason(char *text, size_t size, jit_State *J, int reason)
{
    static const char *const reasons[] = {
#define TREDEF(name, words) words,
#include "lj_traceerr.h"
    };
#define NAME(name, ...) #name,
    static const char *const bytecodes[] = {BCDEF(NAME)};
    const char *words = reasons[(unsigned)reason < LJ_TRERR__MAX ? reason : LJ_TRERR_RECERR];
    int length = (int)strcspn(words, "%");
    int number = tvisnumber(&J->errinfo) ? numberVint(&J->errinfo) : -1;
    const char *name = "";
    if (reason == LJ_TRERR_NYIBC && (unsigned)number < BC__MAX)
        name = bytecodes[number];
    else if (words[length] && tvisfunc(&J->errinfo))
        name = vmtap_names_find(tap_of_jit(J)->builtins, funcV(&J->errinfo)->c.ffid);
    if (words[length] && number >= 0 && reason != LJ_TRERR_NYIBC)
        snprintf(text, size, "%.*s%d", length, words, number);
    else
        snprintf(text, size, "%.*s%s", length, words, name ? name : "?");
}

static bool compiles_wanted(const Tap *tap)
{
    return vmtap_frames_wanted(&tap->context) || VMTAP_COMPILE_BEGIN_ENABLED() ||
           VMTAP_COMPILE_END_ENABLED();
}

void lj_tap_trace_abort(jit_State *J, int reason)
{
    Tap *tap = tap_of_jit(J);
    char start[PLACE_BYTES];
    char stop[PLACE_BYTES];
    char why[PLACE_BYTES];
    char source[3 * PLACE_BYTES + sizeof "trace at  aborted at : "];
    tap->recorder.status = 1 + reason;
    if (!compiles_wanted(tap))
        return;
    describe_reason(why, sizeof why, J, reason);
    snprintf(source, sizeof source, "trace at %s aborted at %s: %s", describe_start(start, &J->cur),
             describe_stop(stop, J), why);
    lj_tap_poll(J->L);
    vmtap_compile_begin(&tap->context, VMTAP_ID(J->L), source);
    vmtap_compile_end(&tap->context, VMTAP_ID(J->L), source, 1 + reason);
}

void lj_tap_trace_compile(jit_State *J)
{
    Tap *tap = tap_of_jit(J);
    char start[PLACE_BYTES];
    if (J2G(J)->tap.compiling || !compiles_wanted(tap))
        return;
    snprintf(tap->recorder.source, sizeof tap->recorder.source, "trace at %s",
             describe_start(start, &J->cur));
    lj_tap_poll(J->L);
    tap->recorder.status = 0;
    J2G(J)->tap.compiling = 1;
    vmtap_compile_begin(&tap->context, VMTAP_ID(J->L), tap->recorder.source);
}

void lj_tap_trace_compiled(jit_State *J)
{
    Tap *tap = tap_of_jit(J);
    vmtap_compile_end(&tap->context, VMTAP_ID(J->L), tap->recorder.source, tap->recorder.status);
    J2G(J)->tap.compiling = 0;
}

/* Without memory the trace has no name, and its inlined frames are unknown. */
void lj_tap_trace_add(jit_State *J, GCtrace *T)
{
    Tap *tap = tap_of_jit(J);
    char start[PLACE_BYTES];
    size_t bytes = tap->recorder.sites ? tap->recorder.count * sizeof(TapSite) : 0;
    TapTrace *known = malloc(sizeof *known + bytes);
    if (!known)
        return;
    if (bytes)
        memcpy(known->sites, tap->recorder.sites, bytes);
    snprintf(known->name, sizeof known->name, "trace %u (%s)", T->traceno,
             describe_start(start, T));
    known->count = tap->recorder.count;
    known->first = tap->recorder.first;
    known->stays = !tap->recorder.moved;
    T->tap = known;
    vmtap_code_load(&tap->context, VMTAP_ID(J->L), VMTAP_ID(T->mcode), T->szmcode, known->name);
    if (tap_must_adapt(tap))
        tap_adapt(tap);
}

void lj_tap_trace_remove(jit_State *J, GCtrace *T)
{
    Tap *tap = tap_of_jit(J);
    if (T->tap)
        vmtap_code_unload(&tap->context, VMTAP_ID(mainthread(tap->g)), VMTAP_ID(T->mcode),
                          T->szmcode, T->tap->name);
    free(T->tap);
    T->tap = NULL;
}
