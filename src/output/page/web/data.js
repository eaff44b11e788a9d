// Reads the payload that payload.c writes. Times are nanoseconds from the start of a side.
import { shortPlace, splitLabel } from "./format.js";

/** @import { Unit } from "./format.js" */

/**
 * @typedef {object} Side One profile. A diff has two: before and after.
 * @property {string} name
 * @property {string} command
 * @property {string} summary
 * @property {number} timeGrain What one sample weighs, or 0 where every event was counted.
 * @property {number} byteGrain
 * @property {{ has: boolean, lack: string }[]} values In the order of findMetrics().
 * @property {number} otherThreads How many were too light to list.
 * @property {number} otherTasks
 *
 * @typedef {object} Context
 * @property {string} name
 * @property {number} side
 * @property {number} end
 * @property {number} interval 0 unless its time was sampled.
 * @property {boolean} folded
 *
 * @typedef {object} Strand The least that the filters tell apart.
 * @property {number} context
 * @property {number} osThread
 * @property {string} thread Its id; "" for all that are not listed.
 * @property {string[]} threads The keys by which the filter chooses its OS thread, and its thread.
 * @property {string[]} tasks The names of the tasks that run, one inside another.
 *
 * @typedef {{ kind: number, text: string, name: string, place: string, brief: string, path: string }} Label
 * @typedef {ReturnType<typeof parseTree>} Tree
 * @typedef {ReturnType<typeof parseRows>} Rows
 * @typedef {{ totals: Rows, rows: Rows }} Amount
 *
 * @typedef {object} Metric
 * @property {string} name
 * @property {Unit} unit
 * @property {Rows} totals Exact, and without times.
 * @property {Rows} rows In time. If they have a `resolution`, each is a sample of that step.
 * @property {number[]} grains For each side.
 * @property {Amount} [lines] The same by lines, for a kind of time.
 * @property {string} lack Names a file that has no such value, or is "".
 *
 * @typedef {object} Happening A pause, task, compile, mark or loss: the longest of `count` merged ones.
 * @property {number} index Among all, which are in order of time.
 * @property {number} kind
 * @property {number} context
 * @property {number} strand
 * @property {number} start
 * @property {number} duration
 * @property {number} count
 * @property {number} others The duration of the rest.
 * @property {number} node For a task, where it was scheduled.
 * @property {string} name
 * @property {string} text A mark's own, or the name of the task that scheduled a task.
 *
 * @typedef {{ time: number, value: number, low: number, high: number }} Reading
 * @typedef {{ name: string, context: number, readings: Reading[] }} Counter
 * @typedef {ReturnType<typeof parsePayload>} Profile
 */

export const Kind = { script: 0, gap: 1, gc: 2, compile: 3, native: 4 };
export const Happened = { pause: 0, task: 1, compile: 2, mark: 3, loss: 4 };

class Payload {
    /** @param {Uint8Array} bytes */
    constructor(bytes) {
        this.bytes = bytes;
        this.at = 0;
        this.decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    }

    number() {
        let byte = this.bytes[this.at++];
        let value = byte & 127;
        for (let scale = 128; byte > 127; scale *= 128) {
            byte = this.bytes[this.at++];
            value += (byte & 127) * scale;
        }
        return value;
    }

    integer() {
        return (this.number() ? -1 : 1) * this.number();
    }

    text() {
        const length = this.number();
        return this.decoder.decode(this.bytes.subarray(this.at, (this.at += length)));
    }

    /** @template T @param {() => T} item */
    list(item) {
        return Array.from({ length: this.number() }, item);
    }

    /** A column of zeros is left out. @template {Float64Array | Uint32Array} T @param {T} into */
    column(into) {
        if (this.number()) for (let at = 0; at < into.length; at++) into[at] = this.number();
        return into;
    }
}

/** A brief place has no folders, unless another function would look the same.
 * @param {Payload} from @returns {Label[]} */
function parseLabels(from) {
    /** @type {Map<string, Label>} */
    const lookalikes = new Map();
    return from.list(() => {
        const kind = from.number();
        const text = from.text();
        const { name, place } = splitLabel(text);
        const label = { kind, text, name, place, brief: shortPlace(place), path: from.text() };
        const look = `${name} ${label.brief}`;
        const other = lookalikes.get(look);
        if (other) [other.brief, label.brief] = [other.place, place];
        else lookalikes.set(look, label);
        return label;
    });
}

/** The call tree. Node 0 is the root, and a parent comes before its children.
 * @param {Payload} from @param {number} labels */
function parseTree(from, labels) {
    const count = from.number();
    const [parent, label, depth, child, sibling] = [0, 1, 2, 3, 4].map(() => new Uint32Array(count));
    for (let node = 1; node < count; node++) {
        const above = (parent[node] = node - from.number());
        label[node] = from.number();
        depth[node] = depth[above] + 1;
        sibling[node] = child[above];
        child[above] = node;
    }
    // Only the outermost call of a recursion counts towards its function's total.
    const outermost = new Uint8Array(count);
    const open = new Uint32Array(labels);
    for (let node = child[0]; node !== 0; ) {
        outermost[node] = open[label[node]]++ === 0 ? 1 : 0;
        if (child[node] !== 0) {
            node = child[node];
            continue;
        }
        for (; node !== 0 && sibling[node] === 0; node = parent[node]) open[label[node]]--;
        if (node !== 0) open[label[node]]--;
        node = sibling[node];
    }
    return { count, parent, label, depth, child, sibling, outermost };
}

/** The labels of a node's stack, outermost first. @param {Tree} tree @param {number} node */
export function stackOf({ parent, label }, node) {
    const stack = [];
    for (; node !== 0; node = parent[node]) stack.push(label[node]);
    return stack.reverse();
}

/** @param {Payload} from @param {Context[]} contexts @param {number} sides @returns {Strand[]} */
function parseStrands(from, contexts, sides) {
    const strands = from.list(() => (
        { context: from.number(), osThread: from.number(), thread: from.text(), nest: from.number() }));
    const nests = Array.from({ length: sides }, () =>
        from.list(() => ({ outer: from.number(), name: from.text() })));
    return strands.map(({ context, osThread, thread, nest }) => {
        const own = nests[contexts[context].side];
        /** @type {Set<string>} */
        const tasks = new Set();
        for (; nest !== 0; nest = own[nest - 1].outer) tasks.add(own[nest - 1].name || "[no name]");
        return { context, osThread, thread, threads: [`os.${osThread}`, `${context}.${thread}`],
            tasks: [...tasks] };
    });
}

/** A tree whose labels are places, each a line of a function; and the source text, if any.
 * @param {Payload} from */
function parseLines(from) {
    const places = from.list(() => ({ label: from.number(), number: from.number() }));
    const tree = parseTree(from, places.length);
    /** @type {Map<number, { path: string, remark: string, text: Map<number, string> }>} */
    const sources = new Map();
    for (let label = from.number(); label > 0; label = from.number()) {
        const source = { path: from.text(), remark: from.text(), text: new Map() };
        for (let number = from.number(); number > 0; number = from.number())
            source.text.set(number, from.text());
        sources.set(label, source);
    }
    return { places, tree, sources, hasText: [...sources.values()].some(({ text }) => text.size > 0) };
}

/** One value of each stack, context by context and in order of time. Only time has lengths.
 * @param {Payload} from @param {number} contexts */
function parseRows(from, contexts) {
    const resolution = from.number();
    /** A context's rows end where those of the next begin. */
    const firsts = [0];
    for (let context = 0; context < contexts; context++) firsts.push(firsts[context] + from.number());
    const count = firsts[contexts];
    const [strand, node] = [0, 1].map(() => from.column(new Uint32Array(count)));
    const [start, length, value, wait] = [0, 1, 2, 3].map(() => from.column(new Float64Array(count)));
    for (let context = 0; context < contexts; context++)
        for (let row = firsts[context], end = 0; row < firsts[context + 1]; row++) {
            start[row] += end;
            end = start[row] + length[row];
            value[row] += length[row];
        }
    return { resolution, firsts, strand, node, start, length, value, wait };
}

/** The values that the page offers, and those that it refuses as some file lacks them.
 * @param {Amount[]} amounts @param {Side[]} sides @param {boolean} unitless @param {string} asked */
function findMetrics([time, calls, bytes, live, lines], sides, unitless, asked) {
    const times = sides.map((side) => side.timeGrain);
    const sizes = sides.map((side) => side.byteGrain);
    /** @param {string} name @param {(rows: Rows) => Rows["value"]} value @returns {Omit<Metric, "lack">} */
    function ofTime(name, value) {
        const part = (/** @type {Amount} */ { totals, rows }) => (
            { totals: { ...totals, value: value(totals) }, rows: { ...rows, value: value(rows) } });
        return { name, unit: unitless ? "count" : "ns", grains: times, ...part(time), lines: part(lines) };
    }
    /** @param {Rows} rows */
    function onCpu({ value, wait }) {
        const rest = value.slice();
        for (let row = 0; row < rest.length; row++) rest[row] -= wait[row];
        return rest;
    }
    const waits = asked === "CPU" || asked === "Waiting" || time.totals.wait.some((wait) => wait > 0);
    /** @type {Omit<Metric, "lack">[]} */
    const all = [
        ofTime(unitless ? "Count" : "Time", (rows) => rows.value),
        ofTime("CPU", onCpu),
        ofTime("Waiting", (rows) => rows.wait),
        { name: "Calls", unit: "count", grains: [0, 0], ...calls },
        { name: "Bytes", unit: "bytes", grains: sizes, ...bytes },
        { name: "Live bytes", unit: "bytes", grains: sizes, ...live },
    ];
    /** @type {Metric[][]} */
    const [offered, refused] = [[], []];
    all.forEach((metric, index) => {
        const isPart = metric.name === "CPU" || metric.name === "Waiting";
        const lack = sides.map(({ values }) => values[index].lack).find((it) => it !== "") ?? "";
        if (metric.totals.value.length === 0 || (isPart && !waits)) return;
        if (!sides.some(({ values }) => values[index].has)) return;
        // What one side lacks would look gone, and a trace's time would all look like the CPU's.
        (lack !== "" && (sides.length === 2 || isPart) ? refused : offered).push({ ...metric, lack });
    });
    return { metrics: offered.length > 0 ? offered : [{ ...all[0], lack: "" }], refused };
}

/** @param {Payload} from */
function parsePayload(from) {
    /** @type {Side[]} */
    const sides = from.list(() => ({
        name: from.text(), command: from.text(), summary: from.text(),
        timeGrain: from.number(), byteGrain: from.number(),
        values: Array.from({ length: 6 }, () => ({ has: from.number() !== 0, lack: from.text() })),
        otherThreads: from.number(), otherTasks: from.number(),
    }));
    /** The options that the page was made with. */
    const madeWith = from.text().trim();
    const timed = from.number() !== 0;
    const unitless = from.number() !== 0;
    const firstMetric = from.text();
    const whole = { from: from.number(), to: from.number() };
    whole.to = Math.max(whole.to, whole.from * (1 + 1e-12) + 1);
    const labels = parseLabels(from);
    const tree = parseTree(from, labels.length);
    /** @type {Context[]} */
    const contexts = from.list(() => ({
        name: from.text(), side: from.number(), end: from.number(), interval: from.number(),
        folded: from.number() !== 0,
    }));
    const strands = parseStrands(from, contexts, sides.length);
    const lines = parseLines(from);
    const amounts = from.list(() => (
        { totals: parseRows(from, contexts.length), rows: parseRows(from, contexts.length) }));
    /** @type {Happening[]} */
    const happenings = from.list(() => ({
        index: 0, context: 0,
        kind: from.number(), strand: from.number(), start: from.number(), duration: from.number(),
        count: from.number(), others: from.number(), node: from.number(),
        name: from.text(), text: from.text(),
    }));
    happenings.sort((one, other) => one.start - other.start || other.duration - one.duration);
    happenings.forEach((it, index) => Object.assign(it, { index, context: strands[it.strand].context }));
    /** @type {Counter[]} */
    const counters = from.list(() => ({
        name: from.text(),
        context: from.number(),
        readings: from.list(() => (
            { time: from.number(), value: from.integer(), low: from.integer(), high: from.integer() })),
    }));
    if (from.at !== from.bytes.length) throw new Error("its data is damaged");
    const { metrics, refused } = findMetrics(amounts, sides, unitless, firstMetric);
    return {
        sides, madeWith, timed, whole, labels, tree, contexts, strands, lines, happenings, counters,
        metrics, refused,
        firstMetric: metrics.find(({ name }) => name === firstMetric) ?? metrics[0],
        time: amounts[0].totals,
        spans: amounts[0].rows,
        /** The contexts that have stacks. The others hold a process's counters. */
        running: new Set(strands.map((strand) => strand.context)),
    };
}

/** @param {string} base64 */
export async function loadProfile(base64) {
    const binary = atob(base64);
    const packed = new Uint8Array(binary.length);
    for (let at = 0; at < binary.length; at++) packed[at] = binary.charCodeAt(at);
    // 0x78 begins zlib's header. A build without zlib writes the number of sides there.
    if (packed[0] !== 0x78) return parsePayload(new Payload(packed));
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
    return parsePayload(new Payload(new Uint8Array(await new Response(stream).arrayBuffer())));
}
