// The flame chart: stacks in the order of time, with a band for each context.
import { Boxes } from "./boxes.js";
import { clamp, facts, followDrag, freshCanvas, make, part } from "./dom.js";
import { amount, instant } from "./format.js";
import { paintRuler } from "./lanes.js";
import { rowsWithin, showsContext } from "./totals.js";

/** @import { Box } from "./boxes.js" */
/** @import { Store } from "./store.js" */

const joinedNote = "Samples with this stack are joined. They may be of one call or of many.";

/** Calls `emit` for each stretch of one stack. Of the rows that share a pixel, the one at the middle
 * of their time stands for all, so every stack drawn is one that the program had there.
 * @param {Store} store @param {number} context @param {number} pixel
 * @param {(node: number, from: number, to: number, merged: boolean) => void} emit */
function eachStretch(store, context, pixel, emit) {
    const { node, start, length, strand } = store.profile.spans;
    const { strands, pause } = store.filter;
    if (pause?.context === context) return emit(pause.node, pause.start, pause.start + pause.duration, false);
    const [first, end] = rowsWithin(store.profile.spans, context, store.span);
    for (let row = first; row < end; row++) {
        if (length[row] === 0 || (strands && !strands[strand[row]])) continue;
        const from = start[row];
        let [middle, last] = [row, row];
        for (; row + 1 < end && start[row + 1] + length[row + 1] - from <= pixel; row++) {
            if (strands && !strands[strand[row + 1]]) continue;
            last = row + 1;
            if (start[last] - from <= pixel / 2) middle = last;
        }
        emit(node[middle], from, start[last] + length[last], start[last] > from);
    }
}

/** Adds one context's boxes from row `top` on, and returns the row after them.
 * @param {Store} store @param {number} context @param {number} width @param {number} top
 * @param {Box[]} placed */
function layOutBand(store, context, width, top, placed) {
    const { tree, spans: { resolution } } = store.profile;
    const { span } = store;
    const interval = store.filter.pause?.context === context ? 0 : store.profile.contexts[context].interval;
    const pixel = (span.to - span.from) / width;
    const toX = (/** @type {number} */ time) => clamp((time - span.from) / pixel, 0, width);
    /** The frames that have begun and not ended. @type {{ node: number, from: number }[]} */
    const open = [];
    let [last, lastMerged, deepest] = [0, -1, 0];

    function closeDownTo(/** @type {number} */ depth) {
        for (const [above, { node, from }] of open.splice(depth).entries()) {
            const to = last;
            const about = resolution > 0 || interval > 0 || lastMerged > from ? "about " : "";
            const atLeast = from < span.from || to > span.to ? "at least " : about;
            placed.push({
                left: toX(from),
                right: Math.max(toX(to), toX(from) + 0.5),
                row: top + depth + above,
                label: tree.label[node],
                describe: () => [
                    facts([["Start", instant(from, pixel)],
                        [interval > 0 ? "Sampled for" : "Duration", atLeast + amount(to - from, "ns")]]),
                    ...(interval > 0 ? [make("div", "place", joinedNote)] : []),
                ],
                zoom: () => store.select(from, to - from),
            });
        }
    }

    eachStretch(store, context, pixel, (leaf, from, to, merged) => {
        if (from - last > pixel / 2) closeDownTo(0);
        const begun = [];
        let node = leaf;
        for (; node !== 0 && open[tree.depth[node] - 1]?.node !== node; node = tree.parent[node])
            begun.push({ node, from });
        closeDownTo(tree.depth[node]);
        open.push(...begun.reverse());
        deepest = Math.max(deepest, open.length);
        last = to;
        if (merged) lastMerged = to;
    });
    closeDownTo(0);
    return top + deepest;
}

/** @param {Store} store @param {number} width */
function layOutChart(store, width) {
    const { contexts } = store.profile;
    const shown = [...contexts.keys()].filter((context) => {
        const [first, end] = rowsWithin(store.profile.spans, context, store.span);
        return (first < end || store.filter.pause?.context === context)
            && contexts[context].side === store.state.side
            && showsContext(store.state, context);
    });
    /** @type {Box[]} */
    const placed = [];
    let row = 0;
    for (const context of shown) {
        if (shown.length > 1)
            placed.push({
                left: 0, right: width, row: row++, label: -1, title: contexts[context].name,
                describe: () => [],
                zoom: () => store.set({ context, thread: "", task: "" }),
            });
        row = layOutBand(store, context, width, row, placed) + 1;
    }
    return placed;
}

/** @param {Store} store */
export function addChart(store) {
    const panel = part("chart");
    const boxes = new Boxes(store, panel);
    const ruler = make("canvas", "");
    part("chart-ruler").append(ruler);
    boxes.canvas.addEventListener("pointerdown", (down) => {
        const { from, to } = store.span;
        const pixel = (to - from) / boxes.width;
        followDrag(boxes.canvas, down,
            (event) => store.select(from + (down.clientX - event.clientX) * pixel, to - from),
            (dragged) => dragged || boxes.choose(boxes.under(down)));
    });
    panel.addEventListener("wheel", (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        store.scale(Math.exp(clamp(event.deltaY, -40, 40) / 100), event.offsetX / boxes.width);
    }, { passive: false });
    store.views.push((changed) => {
        if (store.state.view !== "chart") return;
        if (changed("view", "size")) boxes.measure();
        if (changed("range", "window", "context", "thread", "task", "view", "side", "colors", "size")) {
            paintRuler(freshCanvas(ruler, boxes.width, 22), store.palette, store.span, boxes.width, 22);
            boxes.show(layOutChart(store, boxes.width));
        } else if (changed("search", "selected")) boxes.paint();
    });
}
