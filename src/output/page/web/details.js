// The side panel: the selected function, the picked event, or else the range's summary. Whatever a
// tooltip tells is here too, for the keyboard.
import { heading } from "./boxes.js";
import { Happened } from "./data.js";
import { facts, make, part } from "./dom.js";
import { describeEvent, eventNames, eventStack, eventTitle, nextEvent, pickEvent } from "./events.js";
import { selectBetween, shownEvents } from "./events.js";
import { amount, instant, percent, signed } from "./format.js";
import { changeFacts } from "./graph.js";
import { counterRange, kindNames, shownCounters } from "./lanes.js";
import { filterKeys } from "./store.js";
import { functionName } from "./table.js";
import { withinNoise } from "./totals.js";

/** @import { Happening } from "./data.js" */
/** @import { Store } from "./store.js" */

/** A button with the same key takes its focus when the panel is drawn again.
 * @param {string} key @param {string} kind @param {() => void} act @param {(Node | string)[]} children */
function panelButton(key, kind, act, ...children) {
    const button = make("button", kind, ...children);
    button.dataset.key = key;
    button.addEventListener("click", act);
    return button;
}

/** The first entries, and a button for the rest.
 * @template T @param {string} title @param {T[]} items @param {(item: T, at: number) => HTMLElement} entry
 * @param {number} first @returns {HTMLElement[]} */
function listing(title, items, entry, first) {
    /** @param {number} from @param {number} count @returns {HTMLElement[]} */
    function listFrom(from, count) {
        const entries = items.slice(from, from + count).map((item, at) => entry(item, from + at));
        const rest = items.length - from - entries.length;
        const more = panelButton(`more ${title}`, "link", () => {
            const added = listFrom(from + count, 500);
            more.replaceWith(...added);
            added[0].focus();
        }, `${amount(rest, "count")} more`);
        return rest > 0 ? [...entries, more] : entries;
    }
    return items.length > 0 ? [make("h3", "", title), ...listFrom(0, first)] : [];
}

/** @param {Store} store @param {string} key @param {number} label @param {string} figure */
function functionEntry(store, key, label, figure) {
    return panelButton(key, "entry", () =>
        store.show(label), functionName(store, label), make("span", "number", figure));
}

/** @param {Store} store @param {string} title @param {Iterable<[number, number]>} values
 * @param {(value: number) => string} show @param {number} first */
function ranking(store, title, values, show, first) {
    const ranked = [...values].filter(([, value]) => value !== 0);
    ranked.sort((one, other) => Math.abs(other[1]) - Math.abs(one[1]));
    return listing(title, ranked,
        ([label, value]) => functionEntry(store, `${title} ${label}`, label, show(value)), first);
}

/** @param {Store} store @param {string} title @param {Happening[]} all */
function eventListing(store, title, all) {
    return listing(title, all, (it) => panelButton(`event ${it.index}`, "entry", () => pickEvent(store, it),
        make("span", "function", make("span", "name", eventTitle(it)), make("span", "place", it.text)),
        make("span", "number", instant(it.start, 1e3))), 8);
}

/** @param {Store} store @param {number} label */
function aboutFunction(store, label) {
    const { totals, sides, frame, state: { metric } } = store;
    const show = (/** @type {number} */ value) => amount(value, metric.unit);
    const share = (/** @type {number} */ value) => `${show(value)} (${percent(value, totals.sum)})`;
    const { callers, callees } = totals.neighbours(label);
    const figures = store.diff
        ? [make("h3", "", "Self"), facts(changeFacts(store, sides.map((side) => side.self[label]))),
            make("h3", "", "Total"), facts(changeFacts(store, sides.map((side) => side.total[label])))]
        : [facts([["Self", share(totals.self[label])], ["Total", share(totals.total[label])]])];
    return [
        panelButton("back", "link", () => store.set({ selected: -1 }), "← Summary"),
        ...heading(store, label), ...figures,
        ...ranking(store, "Called by", callers, show, 50), ...ranking(store, "Calls", callees, show, 50),
        ...(frame?.label === label ? [make("h3", "", "This frame"), ...frame.describe()] : []),
    ];
}

/** @param {Store} store @param {Happening} it */
function aboutEvent(store, it) {
    const { window } = store.state;
    const near = (window.to - window.from) / 200;
    const isMark = it.kind === Happened.mark;
    const steps = [["Previous", -1], ["Next", 1]].flatMap(([name, way]) => {
        const other = nextEvent(store, it.kind, Number(way));
        if (!other) return [];
        const between = panelButton(`to ${name}`, "link", () =>
            selectBetween(store, it, other), "select between");
        return make("div", "",
            panelButton(`step ${name}`, "link", () => pickEvent(store, other), String(name)),
            ...(isMark && other.start !== it.start ? [" · ", between] : []));
    });
    const close = isMark ? shownEvents(store, it.kind, { from: it.start - near, to: it.start + near }) : [];
    const stack = it.kind === Happened.task ? "Scheduled from" : isMark ? "Made in" : "Triggered in";
    return [
        panelButton("back", "link", () => store.set({ event: -1 }), "← Summary"),
        ...describeEvent(store, it), ...steps,
        ...eventListing(store, "Marks close by", close.length > 1 ? close : []),
        ...listing(stack, eventStack(store, it), (label, at) =>
            functionEntry(store, `frame ${at}`, label, ""), 50),
        make("h3", "", store.state.range ? "The range" : "All"),
    ];
}

/** @param {Store} store @param {number} kind */
function countEvents(store, kind) {
    const all = shownEvents(store, kind, store.state.range);
    if (all.length === 0) return [];
    const worst = all.reduce((most, it) => (it.duration > most.duration ? it : most));
    const count = all.reduce((sum, it) => sum + it.count, 0);
    const total = all.reduce((sum, it) => sum + it.duration + it.others, 0);
    const sum = kind === Happened.pause ? ` · ${amount(total, "ns")}` : "";
    return [make("dt", "", kind === Happened.pause ? "Pauses" : eventNames[kind]),
        make("dd", "", `${amount(count, "count")}${sum} · `, panelButton(`longest ${kind}`, "link",
            () => pickEvent(store, worst), `longest ${amount(worst.duration, "ns")}`))];
}

/** What the timeline's top lane shows. @param {Store} store @returns {[string, string][]} */
function sharesByKind({ profile, totals }) {
    const sums = kindNames.map(() => 0);
    totals.self.forEach((value, label) => (sums[profile.labels[label].kind] += value));
    const found = sums.flatMap((sum, kind) => (sum > 0 ? [kind] : []));
    return found.length > 1 ? found.map((kind) => [kindNames[kind], percent(sums[kind], totals.sum)]) : [];
}

/** @param {Store} store */
function aboutRange(store) {
    const { totals, sides, profile, state: { metric, range } } = store;
    const summary = facts(store.diff
        ? changeFacts(store, sides.map((side) => side.sum))
        : [[metric.name, amount(totals.sum, metric.unit)], ...sharesByKind(store)]);
    const changes = () => sides[1].self.map((after, label) => {
        const before = sides[0].self[label];
        return withinNoise(sides, before, after) ? 0 : after - before;
    });
    const functions = store.diff
        ? ranking(store, "Largest changes, self", changes().entries(), (value) =>
            signed(value, metric.unit), 14)
        : ranking(store, "Heaviest functions, self", totals.self.entries(), (value) =>
            percent(value, totals.sum), 14);
    if (!profile.timed) return [summary, ...functions];
    for (const kind of [Happened.pause, Happened.task, Happened.compile, Happened.loss])
        summary.append(...countEvents(store, kind));
    return [
        summary, ...functions, ...eventListing(store, "Marks", shownEvents(store, Happened.mark, range)),
        ...listing("Counters", shownCounters(store),
            ({ name, counter }) => facts([[name, counterRange(store, counter, range ?? profile.whole)]]), 8),
    ];
}

/** @param {Store} store */
export function addDetails(store) {
    const panel = part("details");
    let frame = store.frame;
    store.views.push((changed) => {
        if (!changed(...filterKeys, "selected", "event", "side", "colors") && frame === store.frame) return;
        const { selected, event } = store.state;
        const held = document.activeElement;
        const scrolled = changed("selected", "event") ? 0 : panel.scrollTop;
        const hadFocus = held instanceof HTMLElement && panel.contains(held);
        ({ frame } = store);
        panel.replaceChildren(...(selected >= 0 ? aboutFunction(store, selected)
            : [...(event >= 0 ? aboutEvent(store, store.profile.happenings[event]) : []),
                ...aboutRange(store)]));
        panel.scrollTop = scrolled;
        if (!hadFocus) return;
        const buttons = [...panel.querySelectorAll("button")];
        (buttons.find(({ dataset }) => dataset.key === held.dataset.key) ?? buttons.at(0) ?? panel).focus();
    });
}
