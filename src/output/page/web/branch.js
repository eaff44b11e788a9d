// The call tree as the flame graph sees it: from the top, or inverted. Only the branches that are
// wide enough to draw are ever expanded.
import { stackOf } from "./data.js";

/** @import { Profile } from "./data.js" */
/** @import { Totals } from "./totals.js" */

/**
 * @typedef {object} Branch
 * @property {number} label -1 for the root.
 * @property {number[]} values For each side.
 * @property {Branch | null} parent
 * @property {() => Branch[]} children
 */

/** @param {Profile} profile @param {Totals[]} sides */
export function callTree({ tree }, sides) {
    /** @param {number} node @param {Branch | null} parent @returns {Branch} */
    function grow(node, parent) {
        const branch = {
            label: parent ? tree.label[node] : -1,
            values: sides.map((side) => side.nodeTotal[node]),
            parent,
            children() {
                const found = [];
                for (let child = tree.child[node]; child !== 0; child = tree.sibling[child])
                    if (sides.some((side) => side.nodeTotal[child] > 0))
                        found.push(grow(child, branch));
                return found;
            },
        };
        return branch;
    }
    return grow(0, null);
}

/** Functions by self value, each above its callers. @param {Profile} profile @param {Totals[]} sides */
export function invertedTree({ tree }, sides) {
    /** `pairs` holds, for each stack, its leaf and the node that the walk upwards has reached.
     * @param {number} label @param {Branch | null} parent @param {number[]} pairs @returns {Branch} */
    function grow(label, parent, pairs) {
        const values = sides.map(({ nodeSelf }) => {
            let sum = 0;
            for (let at = 0; at < pairs.length; at += 2) sum += nodeSelf[pairs[at]];
            return sum;
        });
        const branch = {
            label,
            values,
            parent,
            children() {
                /** @type {Map<number, number[]>} */
                const groups = new Map();
                for (let at = 0; at < pairs.length; at += 2) {
                    const node = pairs[at + 1];
                    if (node === 0) continue;
                    const group = groups.get(tree.label[node]);
                    if (group) group.push(pairs[at], tree.parent[node]);
                    else groups.set(tree.label[node], [pairs[at], tree.parent[node]]);
                }
                return Array.from(groups, ([caller, group]) => grow(caller, branch, group));
            },
        };
        return branch;
    }
    const leaves = [];
    const [first, last] = [sides[0].nodeSelf, sides[sides.length - 1].nodeSelf];
    for (let node = 0; node < tree.count; node++)
        if (first[node] > 0 || last[node] > 0) leaves.push(node, node);
    return grow(-1, null, leaves);
}

/** The labels that lead from the root to a branch. @param {Branch} branch */
export function pathOf(branch) {
    const path = [];
    for (let at = branch; at.parent; at = at.parent) path.push(at.label);
    return path.reverse();
}

/** Where to zoom so that the heaviest stack with a wanted function is wide enough to read.
 * @param {Profile} profile @param {Totals} totals @param {boolean} inverted
 * @param {(label: number) => boolean} wanted */
export function pathToward(profile, totals, inverted, wanted) {
    const { count, parent, label } = profile.tree;
    const inside = new Uint8Array(count);
    const weights = inverted ? totals.nodeSelf : totals.nodeTotal;
    let best = 0;
    for (let node = 1; node < count; node++) {
        inside[node] = Number(wanted(label[node]) || (inverted && inside[parent[node]] === 1));
        if (inside[node] && weights[node] > (best === 0 ? 0 : weights[best])) best = node;
    }
    const path = stackOf(profile.tree, best);
    if (inverted) path.length = path.reverse().findIndex(wanted) + 1;
    const branches = [(inverted ? invertedTree : callTree)(profile, [totals])];
    for (const step of path)
        branches.push(...branches[branches.length - 1].children().filter((child) => child.label === step));
    const [width] = branches[branches.length - 1].values;
    return path.slice(0, branches.findIndex(({ values }) => width >= values[0] / 12));
}
