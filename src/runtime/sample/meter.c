#include "runtime/sample/meter.h"

/* Less time off the CPU than this is the tick's own doing, or noise. */
#define PROMPT (15 * VMT_MICROSECOND)
/* A thread that has not answered for this long is idle or in one call: ticks leave its clock be. */
#define ACTIVE (50 * VMT_MILLISECOND)
/* One late sample stands for no more CPU time than a scheduler's longest slice. */
#define LONGEST_SLICE (25 * VMT_MILLISECOND)
/* CPU time that no sample has claimed can still be claimed for this many intervals. */
enum { CLAIMABLE = 64 };
/* The timer coasts after this many steady readings, for so many ticks and so long at most. */
enum { STEADY = 32, COAST_TICKS = 32 };
#define COAST_TIME (8 * VMT_MILLISECOND)
/* As `read_at`: the reading holds until the next. */
#define COASTING (UINT64_MAX / 2)

#define LOAD(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define STORE(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)

static uint64_t least(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

static uint64_t excess(uint64_t amount, uint64_t over)
{
    return amount - least(amount, over);
}

static uint64_t part_of(uint64_t whole, uint64_t part, uint64_t of)
{
    return part >= of ? whole : (uint64_t)((double)whole * (double)part / (double)of);
}

void vmt_meter_init(struct vmt_meter *meter)
{
    *meter = (struct vmt_meter){.switches = {-1, -1}};
#ifdef HAVE_PTHREAD_GETCPUCLOCKID
    meter->has_clock = pthread_getcpuclockid(pthread_self(), &meter->clock) == 0;
#endif
}

uint64_t vmt_meter_cpu_time(const struct vmt_meter *meter)
{
    return meter->has_clock ? vmt_read_clock(meter->clock) : 0;
}

static uint64_t read_off(const struct vmt_meter *meter, uint64_t time)
{
    uint64_t cpu = vmt_meter_cpu_time(meter);
    return cpu ? excess(time, cpu) : 0;
}

static uint64_t fresh_off(const struct vmt_meter *meter, uint64_t time)
{
    return LOAD(meter->read_at) + 2 * VMT_METER_PERIOD >= time ? LOAD(meter->off) : 0;
}

static void answer(struct vmt_meter *meter)
{
    STORE(meter->answers, LOAD(meter->answers) + 1);
}

static bool has_answered(const struct vmt_meter *meter)
{
    return LOAD(meter->answers) != meter->answers_seen;
}

static void take_answer(struct vmt_meter *meter, uint64_t time)
{
    meter->answers_seen = LOAD(meter->answers);
    meter->active_at = time;
}

static void note_first(struct vmt_meter *meter, uint64_t time, uint64_t off, uint64_t late_gap)
{
    STORE(meter->first_off, off);
    STORE(meter->first_late_gap, late_gap);
    STORE(meter->first_at, time);
}

void vmt_meter_note(struct vmt_meter *meter, uint64_t time, uint64_t cpu, uint64_t late_gap)
{
    uint64_t before = LOAD(meter->off);
    uint64_t off = cpu ? excess(time, cpu) : 0;
    bool steady =
        off && excess(off, before) < PROMPT + least(time - meter->noted_at, COAST_TIME) / 32;
    meter->steady_readings = steady ? (uint32_t)least(meter->steady_readings + 1, STEADY) : 0;
    STORE(meter->off, off);
    STORE(meter->read_at, time);
    if (has_answered(meter)) {
        take_answer(meter, time);
        note_first(meter, time, off, late_gap);
    } else if (meter->coasted) {
        note_first(meter, meter->active_at, before, 0);
    }
    meter->noted_at = time;
    meter->coasted = 0;
}

bool vmt_meter_tick(struct vmt_meter *meter, uint64_t now, uint64_t late_gap)
{
    if (!has_answered(meter) && !meter->coasted && now - meter->active_at > ACTIVE)
        return false;
    vmt_meter_note(meter, now, vmt_meter_cpu_time(meter), late_gap);
    return true;
}

bool vmt_meter_coast(struct vmt_meter *meter, uint64_t now)
{
    if (meter->steady_readings < STEADY || meter->coasted == COAST_TICKS ||
        now - meter->noted_at > COAST_TIME || !has_answered(meter))
        return false;
    take_answer(meter, now);
    if (!meter->coasted++)
        STORE(meter->read_at, COASTING);
    return true;
}

struct vmt_meter_point vmt_meter_mark(struct vmt_meter *meter, uint64_t time)
{
    if (!meter)
        return (struct vmt_meter_point){time, 0};
    answer(meter);
    return (struct vmt_meter_point){time, fresh_off(meter, time)};
}

/* What the thread may have done since it last weighed a sample with waiting in it. */
struct past {
    bool slept, preempted;
};

static struct past recall(struct vmt_meter *meter)
{
    struct vmt_switches before = meter->switches;
    meter->switches = vmt_thread_switches();
    return (struct past){before.sleeps < 0 || meter->switches.sleeps != before.sleeps,
                         before.sleeps >= 0 && meter->switches.preemptions != before.preemptions};
}

/*
 * For a thread that sleeps, the gap before a tick holds other functions' work and sleep. So the
 * sample is as much off the CPU as the thread was after the tick, when the stack was this one.
 */
static uint64_t wait_by_what_followed(const struct vmt_meter *meter, struct vmt_meter_point first,
                                      struct vmt_meter_point last, uint64_t weight)
{
    if (last.time == first.time || !first.off) {
        first = last;
        last.time = vmt_now();
        if (last.time < first.time + PROMPT)
            return 0;
        last.off = read_off(meter, last.time);
        return part_of(weight, excess(last.off, first.off + PROMPT),
                       excess(last.time, first.time + PROMPT) + 1);
    }
    return part_of(weight, excess(last.off, first.off), last.time - first.time);
}

/* Turns into waiting what the thread's clock has not counted. */
static void claim(struct vmt_meter *meter, struct vmt_weights *weights, struct vmt_meter_point last,
                  uint64_t interval)
{
    /* `off` may be that of a later tick, and so exceed the time of a thread that is young. */
    uint64_t cpu = excess(last.time, last.off);
    uint64_t oldest = excess(cpu, weights->unseen + weights->seen + CLAIMABLE * interval);
    if (meter->claimed < oldest)
        meter->claimed = oldest;
    uint64_t seen = least(weights->seen - weights->wait, excess(cpu, meter->claimed));
    meter->claimed += seen;
    uint64_t unseen = least(weights->unseen - weights->unseen_wait, excess(cpu, meter->claimed));
    meter->claimed += unseen;
    weights->wait = weights->seen - seen;
    weights->unseen_wait = weights->unseen - unseen;
}

/* The time between two points that the thread spent on the CPU; 0 if unknown. */
static uint64_t ran_between(struct vmt_meter_point from, struct vmt_meter_point to)
{
    return from.off ? excess(to.time - from.time, excess(to.off, from.off)) : 0;
}

/* How much of a late gap no stack can have. */
static void set_unseen(struct vmt_weights *weights, uint64_t late, uint64_t ran, bool slept,
                       uint64_t interval)
{
    weights->unseen_wait = late - least(ran, late);
    weights->unseen = slept || ran > LONGEST_SLICE + 2 * interval ? late : weights->unseen_wait;
    if (weights->unseen < PROMPT || (!slept && ran <= 2 * interval && late <= LONGEST_SLICE))
        weights->unseen = weights->unseen_wait = 0;
    weights->seen -= weights->unseen;
}

/* Of its `weight`, a stack ran for what is `sure`; one that was awake also takes what is owed. */
static uint64_t wait_after_owed(struct vmt_meter *meter, uint64_t weight, uint64_t ran,
                                uint64_t sure, bool awake)
{
    meter->owed += ran;
    uint64_t share = least(awake && meter->owed > sure ? meter->owed : sure, weight);
    meter->owed = least(excess(meter->owed, share), LONGEST_SLICE);
    return weight - share;
}

/* The thread has been off the CPU, or the tick was late. */
static void weigh_uneven(struct vmt_meter *meter, struct vmt_weights *weights,
                         const struct vmt_meter_point points[3], uint64_t late, uint64_t interval,
                         enum vmt_witness witness)
{
    const struct vmt_meter_point from = points[0], first = points[1], last = points[2];
    struct past past = witness == VMT_ITSELF ? recall(meter) : (struct past){.slept = true};
    uint64_t ran = ran_between(from, last);
    uint64_t ran_before = least(ran_between(from, first), ran);
    bool slept = past.slept || !from.off;
    /* The count may be from long before: a thread that has run throughout did not sleep here. */
    if (slept && late && witness == VMT_ITSELF && ran + PROMPT >= weights->seen)
        slept = wait_by_what_followed(meter, first, last, weights->seen) > weights->seen / 2;
    if (late)
        set_unseen(weights, late, ran_before, slept, interval);
    uint64_t sure = 0;
    bool awake = !slept && witness != VMT_ASLEEP;
    if (slept && witness != VMT_ASLEEP) {
        sure = weights->seen - wait_by_what_followed(meter, first, last, weights->seen);
        /* On a busy CPU the timer's own tick may have made it wait, so that none seems awake. */
        awake = sure > weights->seen / 2 || (past.preempted && meter->owed > 8 * interval);
    }
    ran = excess(ran, weights->unseen - weights->unseen_wait);
    weights->wait = wait_after_owed(meter, weights->seen, ran, sure, awake);
}

struct vmt_weights vmt_meter_weigh(struct vmt_meter *meter, struct vmt_meter_point *mark,
                                   uint64_t tick, uint64_t interval, enum vmt_witness witness)
{
    const struct vmt_meter_point from = *mark;
    struct vmt_weights weights = {.seen = tick - from.time};
    mark->time = tick;
    if (!meter)
        return weights;
    struct vmt_meter_point first = {LOAD(meter->first_at), LOAD(meter->first_off)};
    uint64_t late = least(LOAD(meter->first_late_gap), first.time - from.time);
    if (first.time <= from.time || first.time > tick) {
        first = from;
        late = 0;
    }
    struct vmt_meter_point last = {tick, fresh_off(meter, tick)};
    if (!last.off)
        last.off = read_off(meter, tick);
    if (witness != VMT_ANOTHER)
        answer(meter);
    if (!last.off) {
        weights.unseen = late;
        weights.seen -= late;
        return weights;
    }
    /* A clock is read a little after its tick, so `off` can seem to fall. */
    mark->off = last.off = last.off > from.off ? last.off : from.off;
    if (!from.off)
        meter->owed = 0;
    uint64_t away = least(last.off - from.off, weights.seen);
    if (from.off && !late && witness != VMT_ASLEEP && away < PROMPT + weights.seen / 16)
        weights.wait = wait_after_owed(meter, weights.seen, weights.seen - away, 0, true);
    else
        weigh_uneven(meter, &weights, (struct vmt_meter_point[]){from, first, last}, late, interval,
                     witness);
    claim(meter, &weights, last, interval);
    return weights;
}
