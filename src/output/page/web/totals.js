// Sums the rows that pass the filter, by node and by function.

/** @import { Happening, Metric, Profile, Rows, Tree } from "./data.js" */

/**
 * @typedef {{ from: number, to: number }} Span
 *
 * @typedef {object} Filter
 * @property {Metric} metric
 * @property {number} context -1 for all.
 * @property {Uint8Array | null} strands For each strand, whether it counts.
 * @property {Span | null} range
 * @property {Happening} [pause] It holds the range, which is too short for a sample to tell of it.
 */

/** The rows of a context that touch a span. @param {Rows} rows @param {number} context
 * @param {Span | null} span @returns {[number, number]} */
export function rowsWithin({ firsts, start, length }, context, span) {
    if (!span) return [firsts[context], firsts[context + 1]];
    const firstFrom = (/** @type {number} */ time) => {
        let [low, high] = [firsts[context], firsts[context + 1]];
        while (low < high) {
            const middle = (low + high) >>> 1;
            if (start[middle] < time) low = middle + 1;
            else high = middle;
        }
        return low;
    };
    let first = firstFrom(span.from);
    if (first > firsts[context] && start[first - 1] + length[first - 1] > span.from) first--;
    let end = firstFrom(span.to);
    // As in a report, an instant at the very end is inside.
    while (end < firsts[context + 1] && start[end] === span.to && length[end] === 0) end++;
    return [first, end];
}

/** @param {{ context: number }} filter @param {number} context */
export function showsContext(filter, context) {
    return filter.context < 0 || filter.context === context;
}

/** @param {Filter} filter @param {number} context @param {number} strand */
export function showsStrand(filter, context, strand) {
    return showsContext(filter, context) && (!filter.strands || filter.strands[strand] === 1);
}

/** Whether the sums come from a sample of the recorded stacks. @param {Filter} filter */
export function isEstimate({ metric, range }) {
    return range !== null && metric.rows.resolution > 0;
}

export class Totals {
    /** @param {Profile} profile @param {number} side @param {Tree} tree @param {number} labels */
    constructor(profile, side, tree = profile.tree, labels = profile.labels.length) {
        this.profile = profile;
        this.side = side;
        this.tree = tree;
        this.nodeSelf = new Float64Array(tree.count);
        this.nodeTotal = new Float64Array(tree.count);
        this.self = new Float64Array(labels);
        this.total = new Float64Array(labels);
        this.rowCount = 0;
        /** What one sample weighs, or 0 if the sums are exact. */
        this.grain = 0;
    }

    get sum() {
        return this.nodeTotal[0];
    }

    /** @param {Filter} filter */
    update(filter) {
        const { nodeSelf, nodeTotal, self, total } = this;
        const { count, parent, label, outermost } = this.tree;
        nodeSelf.fill(0);
        this.rowCount = 0;
        this.profile.contexts.forEach((context, index) => {
            if (context.side === this.side && showsContext(filter, index)) this.add(index, filter);
        });
        nodeTotal.set(nodeSelf);
        self.fill(0);
        total.fill(0);
        for (let node = count - 1; node > 0; node--) {
            nodeTotal[parent[node]] += nodeTotal[node];
            self[label[node]] += nodeSelf[node];
            if (outermost[node]) total[label[node]] += nodeTotal[node];
        }
        this.grain = filter.metric.grains[this.side];
        if (isEstimate(filter) && this.rowCount > 0) this.grain += this.sum / this.rowCount;
    }

    /** @param {number} context @param {Filter} filter */
    add(context, { metric, strands, range, pause }) {
        if (range && pause?.context === context && metric.lines) {
            if (metric.name !== "Waiting") this.nodeSelf[pause.node] += range.to - range.from;
            return;
        }
        const rows = range ? metric.rows : metric.totals;
        const { node, start, length, strand, value } = rows;
        const { nodeSelf } = this;
        const [first, end] = rowsWithin(rows, context, range);
        this.rowCount += end - first;
        for (let row = first; row < end; row++) {
            if (strands && !strands[strand[row]]) continue;
            let share = 1;
            // Only the first and the last row can reach beyond the range.
            if (range && (row === first || row === end - 1) && length[row] > 0) {
                const inside = Math.min(range.to, start[row] + length[row])
                    - Math.max(range.from, start[row]);
                share = inside / length[row];
            }
            nodeSelf[node[row]] += value[row] * share;
        }
    }

    /** What the stacks with a matching function add up to. @param {Uint8Array} matches */
    matching(matches) {
        const { count, parent, label } = this.tree;
        const inside = new Uint8Array(count);
        let sum = 0;
        for (let node = 1; node < count; node++) {
            inside[node] = inside[parent[node]] | matches[label[node]];
            if (inside[node]) sum += this.nodeSelf[node];
        }
        return sum;
    }

    /** A function's callers and callees. Each stack counts once for each of them.
     * @param {number} wanted */
    neighbours(wanted) {
        const { count, parent, label } = this.tree;
        /** @type {Map<number, number>[]} */
        const [callers, callees] = [new Map(), new Map()];
        const isAgain = (/** @type {number} */ node) => {
            for (let above = parent[node]; parent[above] !== 0; above = parent[above])
                if (label[above] === label[node] && label[parent[above]] === label[parent[node]]) return true;
            return false;
        };
        for (let node = 1; node < count; node++) {
            const [caller, callee, value] = [label[parent[node]], label[node], this.nodeTotal[node]];
            if (parent[node] === 0 || value === 0 || (caller !== wanted && callee !== wanted)
                || isAgain(node)) continue;
            if (callee === wanted) callers.set(caller, (callers.get(caller) ?? 0) + value);
            if (caller === wanted) callees.set(callee, (callees.get(callee) ?? 0) + value);
        }
        return { callers, callees };
    }
}

/** Whether sampling alone could explain a change. Counts of samples vary as Poisson's do.
 * @param {Totals[]} sides @param {number} before @param {number} after */
export function withinNoise(sides, before, after) {
    const variance = [before, after].reduce(
        (sum, value, side) => sum + (value || sides[side].grain) * sides[side].grain, 0);
    return before !== after && Math.abs(after - before) <= 3 * Math.sqrt(variance);
}
