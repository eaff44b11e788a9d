// The flame graph: stacks merged by path, the heaviest first.
import { Boxes } from "./boxes.js";
import { callTree, invertedTree, pathOf } from "./branch.js";
import { facts, onKey, part } from "./dom.js";
import { amount, growth, percent, signed } from "./format.js";
import { filterKeys } from "./store.js";
import { withinNoise } from "./totals.js";

/** @import { Box } from "./boxes.js" */
/** @import { Branch } from "./branch.js" */
/** @import { Store } from "./store.js" */

/** @param {Store} store @param {number[]} values @returns {[string, string][]} */
export function changeFacts({ sides, state: { metric } }, [before, after]) {
    const note = withinNoise(sides, before, after) ? "within noise" : growth(before, after);
    return [
        ["Before", amount(before, metric.unit)],
        ["After", amount(after, metric.unit)],
        ["Change", `${signed(after - before, metric.unit)} (${note})`],
    ];
}

/** @param {Store} store @param {Branch} branch */
function describeBranch(store, branch) {
    const { metric, side, inverted } = store.state;
    const share = (/** @type {number} */ value) =>
        `${amount(value, metric.unit)} (${percent(value, store.totals.sum)})`;
    if (store.diff) return [facts(changeFacts(store, branch.values))];
    const value = branch.values[side];
    if (inverted || !branch.parent) return [facts([[metric.name, share(value)]])];
    const below = branch.children().reduce((sum, child) => sum + child.values[side], 0);
    return [facts([["Total", share(value)], ["Self", share(Math.max(0, value - below))]])];
}

/** @param {Store} store @param {Boxes} boxes */
function layOutGraph(store, boxes) {
    const { profile, palette, sides } = store;
    const { metric, side, inverted, focus } = store.state;
    /** @type {Box[]} */
    const placed = [];
    /** @param {Branch} branch @param {number} row @param {number} left @param {number} right */
    function place(branch, row, left, right, faded = false) {
        const [before, after] = branch.values;
        let color;
        if (store.diff)
            color = withinNoise(sides, before, after) ? palette.muted : palette.change(before, after);
        placed.push({
            left, right, row, faded, color,
            label: branch.label,
            title: branch.parent ? undefined : `All · ${amount(branch.values[side], metric.unit)}`,
            describe: () => describeBranch(store, branch),
            zoom() {
                boxes.cursor = { row, x: boxes.width / 2 };
                store.set({ focus: pathOf(branch) });
            },
        });
    }

    // A zoom outlives a change of filter, as far as its path still exists.
    let top = (inverted ? invertedTree : callTree)(profile, sides);
    if (top.values[side] === 0) return placed;
    let depth = 0;
    for (const label of focus) {
        const next = top.children().find((child) => child.label === label && child.values[side] > 0);
        if (!next) break;
        place(top, depth++, 0, boxes.width, true);
        top = next;
    }
    const scale = boxes.width / top.values[side];
    const waiting = [{ branch: top, row: depth, left: 0 }];
    for (let next = waiting.pop(); next; next = waiting.pop()) {
        let { left } = next;
        place(next.branch, next.row, left, left + next.branch.values[side] * scale);
        const children = next.branch.children().filter((child) => child.values[side] * scale >= 0.75);
        children.sort((one, other) => other.values[side] - one.values[side] || one.label - other.label);
        for (const branch of children) {
            waiting.push({ branch, row: next.row + 1, left });
            left += branch.values[side] * scale;
        }
    }
    return placed;
}

/** @param {Store} store */
export function addGraph(store) {
    const panel = part("graph");
    const boxes = new Boxes(store, panel);
    panel.addEventListener("click", (event) => boxes.choose(boxes.under(event)));
    panel.addEventListener("keydown", (event) =>
        onKey(event, { Backspace: () => store.set({ focus: store.state.focus.slice(0, -1) }) }));
    store.views.push((changed) => {
        if (store.state.view !== "graph") return;
        if (changed("view", "size")) boxes.measure();
        if (changed(...filterKeys, "view", "inverted", "focus", "side", "colors", "size"))
            boxes.show(layOutGraph(store, boxes));
        const { matches, state: { selected } } = store;
        if (changed("inverted")) boxes.scrollTo(0);
        if (changed("search") && matches) boxes.bringIntoSight((label) => matches[label] === 1);
        else if (changed("selected", "view") && selected >= 0) boxes.bringIntoSight((label) =>
            label === selected);
        if (changed("inverted", "search", "selected", "view")) boxes.paint();
    });
}
