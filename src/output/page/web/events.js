// Pauses, tasks, compiles, marks and losses: which are shown, what is told of one, and picking it.
import { Happened, stackOf } from "./data.js";
import { facts, make, part } from "./dom.js";
import { amount, instant } from "./format.js";
import { showsStrand } from "./totals.js";

/** @import { Happening } from "./data.js" */
/** @import { Store } from "./store.js" */
/** @import { Span } from "./totals.js" */

export const eventNames = ["GC pauses", "Tasks", "Compiles", "Marks", "Lost records"];

/** Those that pass the filters, in order of time. A report's window keeps the same.
 * @param {Store} store @param {number} kind @param {Span | null} span */
export function shownEvents({ profile, state, filter }, kind, span) {
    const inside = (/** @type {Happening} */ { start, duration }) => !span || (duration === 0
        ? start >= span.from && start <= span.to : start < span.to && start + duration > span.from);
    // A loss is no thread's and no task's, and concerns them all.
    const wanted = kind === Happened.loss ? { ...filter, strands: null } : filter;
    return profile.happenings.filter((it) => it.kind === kind && inside(it)
        && profile.contexts[it.context].side === state.side && showsStrand(wanted, it.context, it.strand));
}

/** @param {Happening} it */
export function eventTitle(it) {
    return it.kind === Happened.pause ? `GC pause: ${it.name}` : it.name || eventNames[it.kind];
}

/** Its stack, innermost first. A pause's own frame is left out.
 * @param {Store} store @param {Happening} it */
export function eventStack({ profile }, it) {
    return stackOf(profile.tree, it.node).reverse().slice(it.kind === Happened.pause ? 1 : 0);
}

/** All but its stack. @param {Store} store @param {Happening} it */
export function describeEvent({ profile }, it) {
    /** @type {[string, string][]} */
    const pairs = [["At", instant(it.start, 1e3)]];
    if (it.kind !== Happened.mark) pairs.push(["Duration", amount(it.duration, "ns")]);
    if (profile.running.size > 1) pairs.push(["Context", profile.contexts[it.context].name]);
    if (it.count > 1) pairs.push(["Stands for", `${amount(it.count, "count")} close together`]);
    if (it.kind === Happened.task && it.node !== 0) pairs.push(["Scheduled by", it.text || "no task"]);
    return [make("div", "name", eventTitle(it)),
        make("div", "place", it.kind === Happened.mark ? it.text : ""), facts(pairs)];
}

/** Shows it in the side panel, and selects its time if it has any.
 * @param {Store} store @param {Happening} it */
export function pickEvent(store, it) {
    if (it.duration > 0) store.select(it.start, it.duration);
    else store.follow({ from: it.start, to: it.start });
    store.set({ event: it.index, selected: -1 });
    part("spoken").textContent = `${eventTitle(it)} at ${instant(it.start, 1e3)}`;
}

/** @param {Store} store @param {Happening} one @param {Happening} other */
export function selectBetween(store, one, other) {
    store.select(Math.min(one.start, other.start), Math.abs(one.start - other.start));
}

/** A click: the second of two marks selects the time between. @param {Store} store @param {Happening} it */
export function clickEvent(store, it) {
    const last = store.profile.happenings[store.state.event];
    if (it.kind === Happened.mark && last?.kind === Happened.mark && last.start !== it.start)
        selectBetween(store, last, it);
    else pickEvent(store, it);
}

/** The one after the picked event or the range's start, or the one before.
 * @param {Store} store @param {number} kind @param {number} way 1 or -1. */
export function nextEvent(store, kind, way) {
    const { event, range } = store.state;
    const all = shownEvents(store, kind, null);
    if (way > 0) return all.find((it) => (event >= 0 ? it.index > event : it.start >= (range?.from ?? 0)));
    return all.reverse().find((it) => (event >= 0 ? it.index < event : it.start < (range?.from ?? Infinity)));
}
