// The side panel: the selected function with its callers and callees, or else the range's summary.
import { heading } from "./boxes.js";
import { Happened } from "./data.js";
import { facts, make, part } from "./dom.js";
import { amount, percent, signed } from "./format.js";
import { changeFacts } from "./graph.js";
import { filterKeys } from "./store.js";
import { functionName } from "./table.js";
import { showsContext, withinNoise } from "./totals.js";

/** @import { Store } from "./store.js" */

/** @param {Store} store @param {string} title @param {Iterable<[number, number]>} values
 * @param {(value: number) => string} show @param {number} limit */
function ranking(store, title, values, show, limit) {
    const ranked = [...values].filter(([, value]) => value !== 0);
    if (ranked.length === 0) return [];
    ranked.sort((one, other) => Math.abs(other[1]) - Math.abs(one[1]));
    return [make("h3", "", title), ...ranked.slice(0, limit).map(([label, value]) => {
        const button = make("button", "entry", functionName(store, label),
            make("span", "number", show(value)));
        button.addEventListener("click", () => store.set({ selected: label }));
        return button;
    })];
}

/** @param {Store} store @param {number} label */
function aboutFunction(store, label) {
    const { totals, sides, state: { metric } } = store;
    const show = (/** @type {number} */ value) => amount(value, metric.unit);
    const share = (/** @type {number} */ value) => `${show(value)} (${percent(value, totals.sum)})`;
    const { callers, callees } = totals.neighbours(label);
    const back = make("button", "link", "← Summary");
    back.addEventListener("click", () => store.set({ selected: -1 }));
    const figures = store.diff
        ? [make("h3", "", "Self"), facts(changeFacts(store, sides.map((side) => side.self[label]))),
            make("h3", "", "Total"), facts(changeFacts(store, sides.map((side) => side.total[label])))]
        : [facts([["Self", share(totals.self[label])], ["Total", share(totals.total[label])]])];
    return [
        back, ...heading(store, label), ...figures,
        ...ranking(store, "Called by", callers, show, 8), ...ranking(store, "Calls", callees, show, 8),
    ];
}

/** @param {Store} store @param {number} kind @param {string} title */
function aboutHappenings(store, kind, title) {
    const { from, to } = store.span;
    let [count, total] = [0, 0];
    let worst;
    for (const it of store.profile.happenings) {
        if (it.kind !== kind || it.start >= to || it.start + it.duration < from) continue;
        if (store.profile.contexts[it.context].side !== store.state.side) continue;
        if (!showsContext(store.state, it.context)) continue;
        count += it.count;
        total += it.duration + it.others;
        if (!worst || it.duration > worst.duration) worst = it;
    }
    if (!worst) return [];
    const { start, duration } = worst;
    const button = make("button", "link", `longest ${amount(duration, "ns")}`);
    button.addEventListener("click", () => store.select(start, duration));
    const sum = kind === Happened.pause ? ` · ${amount(total, "ns")}` : "";
    return [make("dt", "", title), make("dd", "", `${amount(count, "count")}${sum} · `, button)];
}

/** @param {Store} store */
function aboutRange(store) {
    const { totals, sides, state: { metric } } = store;
    const summary = facts(store.diff
        ? changeFacts(store, sides.map((side) => side.sum))
        : [[metric.name, amount(totals.sum, metric.unit)]]);
    if (store.diff) {
        const changes = sides[1].self.map((after, label) => {
            const before = sides[0].self[label];
            return withinNoise(sides, before, after) ? 0 : after - before;
        });
        return [summary, ...ranking(store, "Largest changes, self", changes.entries(),
            (value) => signed(value, metric.unit), 14)];
    }
    summary.append(...aboutHappenings(store, Happened.pause, "Pauses"),
        ...aboutHappenings(store, Happened.task, "Tasks"));
    return [summary, ...ranking(store, "Heaviest functions, self", totals.self.entries(),
        (value) => percent(value, totals.sum), 14)];
}

/** @param {Store} store */
export function addDetails(store) {
    const panel = part("details");
    store.views.push((changed) => {
        if (!changed(...filterKeys, "selected", "side", "theme")) return;
        const { selected } = store.state;
        const hadFocus = panel.contains(document.activeElement);
        panel.replaceChildren(...(selected < 0 ? aboutRange(store) : aboutFunction(store, selected)));
        if (hadFocus) panel.querySelector("button")?.focus();
    });
}
