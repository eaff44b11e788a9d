// The lanes of the timeline. Each pixel shows the worst that happened in it, never an average of
// events, so a short pause in a long recording stays in sight.
import { Happened } from "./data.js";
import { clamp, facts, make } from "./dom.js";
import { describeEvent, eventNames, eventStack, eventTitle, shownEvents } from "./events.js";
import { amount, instant, percent } from "./format.js";
import { rowsWithin, showsContext } from "./totals.js";

/** @import { Counter, Happening } from "./data.js" */
/** @import { Palette } from "./palette.js" */
/** @import { Store } from "./store.js" */
/** @import { Span } from "./totals.js" */

/**
 * @typedef {object} Lane
 * @property {string} name
 * @property {string} note
 * @property {number} height
 * @property {(pen: CanvasRenderingContext2D) => void} paint
 * @property {(x: number) => Node[]} describe
 * @property {(x: number) => Happening | undefined} [pick]
 */

/** More contexts than this share their lanes. */
const mostApart = 8;
export const kindNames = ["Script", "Unattributed", "GC", "Compiling", "Native", "Waiting"];

/** @param {CanvasRenderingContext2D} pen @param {Palette} palette @param {Span} span
 * @param {number} width @param {number} height */
export function paintRuler(pen, palette, { from, to }, width, height) {
    const rough = Math.max(1, ((to - from) * 100) / width);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
    pen.font = `11px ${palette.font}`;
    for (let tick = Math.ceil(from / step), left = width; tick * step < to && left > 0; tick++, left--) {
        const x = Math.round(((tick * step - from) / (to - from)) * width);
        const text = instant(tick * step, step);
        pen.fillStyle = palette.line;
        pen.fillRect(x, 0, 1, height);
        pen.fillStyle = palette.faint;
        if (x + 5 + pen.measureText(text).width < width) pen.fillText(text, x + 5, 12);
    }
}

/** @param {Store} store @param {number} width @param {string} name @param {number[]} contexts
 * @returns {Lane} */
function activityLane({ profile, state, palette, filter: { strands } }, width, name, contexts) {
    const { spans: rows, tree, labels } = profile;
    const { from, to } = state.window;
    const columns = Math.min(width, Math.ceil(to - from));
    const step = (to - from) / columns;
    const busy = kindNames.map(() => new Float64Array(columns));
    const waiting = busy[busy.length - 1];
    const kinds = Uint8Array.from(tree.label, (label) => labels[label].kind);
    for (const context of contexts) {
        const [first, end] = rowsWithin(rows, context, state.window);
        for (let row = first; row < end; row++) {
            if (rows.length[row] === 0 || (strands && !strands[rows.strand[row]])) continue;
            const running = busy[kinds[rows.node[row]]];
            const waits = rows.wait[row] / rows.value[row];
            const left = Math.max(0, (rows.start[row] - from) / step);
            const right = Math.min(columns, (rows.start[row] + rows.length[row] - from) / step);
            for (let x = Math.floor(left); x < right; x++) {
                const cover = Math.min(right, x + 1) - Math.max(left, x);
                running[x] += cover * (1 - waits);
                waiting[x] += cover * waits;
            }
        }
    }
    const sumAt = (/** @type {number} */ x) => busy.reduce((sum, kind) => sum + kind[x], 0);
    const peak = waiting.reduce((most, _, x) => Math.max(most, sumAt(x)), 1);
    const height = contexts.length === 1 && name !== "CPU" ? 30 : 44;
    return {
        name, height,
        note: peak > 1.5 ? `up to ${peak.toFixed(1)} at once` : "",
        paint(pen) {
            const colors = [...palette.kinds, palette.wait];
            for (let x = 0; x < columns; x++) {
                const [left, right] = [x, x + 1].map((edge) => Math.round((edge * width) / columns));
                let y = height - 1;
                busy.forEach((kind, index) => {
                    const tall = (kind[x] / peak) * (height - 5);
                    pen.fillStyle = colors[index];
                    if (tall > 0) pen.fillRect(left, (y -= tall), right - left, tall);
                });
            }
        },
        describe(at) {
            const x = Math.floor((at * columns) / width);
            return [make("div", "name", `${name} at ${instant(from + x * step, step)}`), facts(
                busy.flatMap((kind, index) =>
                    (kind[x] > 0 ? [[kindNames[index], percent(kind[x], 1)]] : [])))];
        },
    };
}

/** @param {Store} store @param {Happening} it @param {Happening[]} others Those at the same pixel. */
function eventTip(store, it, others) {
    const lines = (/** @type {string[]} */ all, /** @type {string} */ noun) => [
        ...all.slice(0, 6), ...(all.length > 6 ? [`${all.length - 6} more ${noun}: click to see them`] : []),
    ].map((line) => make("div", "place", line));
    return [
        ...describeEvent(store, it),
        ...lines(eventStack(store, it).map((label) => store.profile.labels[label].text), "frames"),
        ...lines(others.map((other) => `Also here: ${eventTitle(other)} ${other.text}`), "marks"),
    ];
}

/** @param {Store} store @param {number} width @param {string} name @param {Happening[]} all
 * @returns {Lane} */
function happeningLane(store, width, name, all) {
    const { from, to } = store.state.window;
    const { kind } = all[0];
    const height = kind === Happened.pause ? 28 : 18;
    const toX = (/** @type {number} */ time) =>
        clamp(Math.floor(((time - from) / (to - from)) * width), 0, width - 1);
    /** @type {(Happening | undefined)[]} */
    const longest = new Array(width).fill(undefined);
    const shown = all.filter((it) => it.start <= to && it.start + it.duration >= from);
    // Of two that nest, the inner one is drawn, unless it is too short to see.
    const wide = (/** @type {Happening} */ it) => it.duration > (3 * (to - from)) / width;
    shown.sort((a, b) => Number(wide(a)) - Number(wide(b))
        || (wide(a) ? b.duration - a.duration : a.duration - b.duration));
    for (const it of shown) longest.fill(it, toX(it.start), toX(it.start + it.duration) + 1);
    const worst = shown.reduce((most, it) => Math.max(most, it.duration), 0);
    const pick = (/** @type {number} */ x) =>
        [0, -1, 1, -2, 2, -3, 3].map((by) => longest[x + by]).reduce((best, it) =>
            (it && (!best || (!wide(best) && it.duration > best.duration)) ? it : best));
    return {
        name, height, pick,
        note: worst > 0 ? `max ${amount(worst, "ns")}` : "",
        paint(pen) {
            pen.fillStyle = store.palette.happenings[kind];
            for (let x = 0, end = 1; x < width; x = end++) {
                const it = longest[x];
                if (!it) continue;
                while (longest[end] === it) end++;
                const share = worst > 0 && kind === Happened.pause ? it.duration / worst : 1;
                const tall = Math.round(4 + (height - 10) * share);
                pen.globalAlpha = kind === Happened.task ? 0.45 + (0.55 * it.duration) / (worst || 1) : 1;
                pen.fillRect(Math.min(x, width - 2), height - 3 - tall, Math.max(2, end - x - 1), tall);
            }
        },
        describe(x) {
            const it = pick(x);
            const beside = (/** @type {Happening} */ other) =>
                it !== undefined && other !== it && Math.abs(toX(other.start) - toX(it.start)) <= 2;
            return it ? eventTip(store, it, kind === Happened.mark ? shown.filter(beside) : []) : [];
        },
    };
}

/** @param {Counter} counter */
function counterUnit({ name }) {
    return /bytes/i.test(name) ? "bytes" : "count";
}

/** Each with a name that tells whose it is. @param {Store} store */
export function shownCounters({ profile: { counters, contexts, running }, state }) {
    const shown = counters.filter(({ context }) =>
        contexts[context].side === state.side && (!running.has(context) || showsContext(state, context)));
    const several = running.size > 1 && state.context < 0;
    return shown.map((counter) =>
        ({ counter, name: several ? `${counter.name} · ${contexts[counter.context].name}` : counter.name }));
}

/** Its least, greatest and last value in a span. @param {Store} store @param {Counter} counter
 * @param {Span} span */
export function counterRange({ profile }, counter, { from, to }) {
    let [low, high, last] = [Infinity, -Infinity, NaN];
    for (const reading of counter.readings) {
        if (reading.time > to) break;
        last = reading.value;
        if (reading.time < from) [low, high] = [last, last];
        else [low, high] = [Math.min(low, reading.low), Math.max(high, reading.high)];
    }
    if (Number.isNaN(last) || from > profile.contexts[counter.context].end) return "none";
    const [least, most, end] = [low, high, last].map((value) => amount(value, counterUnit(counter)));
    return low === high ? end : `${least} to ${most}, last ${end}`;
}

/** @param {Store} store @param {number} width @param {string} name @param {Counter} counter
 * @returns {Lane} */
function counterLane({ profile, state, palette }, width, name, counter) {
    const { from, to } = state.window;
    const { readings } = counter;
    const unit = counterUnit(counter);
    const last = Math.max(profile.contexts[counter.context].end, readings.at(-1)?.time ?? 0);
    const [lows, highs] = [new Float64Array(width).fill(NaN), new Float64Array(width).fill(NaN)];
    let [next, value, bottom, top] = [0, NaN, 0, 0];
    for (; next < readings.length && readings[next].time < from; next++) value = readings[next].value;
    for (let x = 0; x < width && from + (x * (to - from)) / width <= last; x++) {
        let [low, high] = Number.isNaN(value) ? [Infinity, -Infinity] : [value, value];
        const end = from + ((x + 1) * (to - from)) / width;
        for (; next < readings.length && readings[next].time <= end; next++) {
            ({ value } = readings[next]);
            [low, high] = [Math.min(low, readings[next].low), Math.max(high, readings[next].high)];
        }
        if (low > high) continue;
        [lows[x], highs[x], bottom, top] = [low, high, Math.min(bottom, low), Math.max(top, high)];
    }
    const height = 28;
    const toY = (/** @type {number} */ at) =>
        height - 2 - ((at - bottom) / (top - bottom || 1)) * (height - 6);
    return {
        name, height,
        note: `max ${amount(top, unit)}`,
        paint(pen) {
            pen.fillStyle = palette.counter;
            highs.forEach((high, x) => {
                pen.globalAlpha = 0.2;
                pen.fillRect(x, toY(high), 1, height - 1 - toY(high));
                pen.globalAlpha = 1;
                pen.fillRect(x, toY(high) - 0.5, 1, toY(lows[x]) - toY(high) + 1.5);
            });
        },
        describe(x) {
            if (Number.isNaN(highs[x])) return [];
            const ends = [...new Set([lows[x], highs[x]])].map((end) => amount(end, unit));
            return [make("div", "name", name), facts([["Value", ends.join(" to ")]])];
        },
    };
}

/** @param {Store} store @param {number} width @param {number} most How many there is room for. */
export function makeLanes(store, width, most) {
    const { profile: { sides, contexts, running }, state } = store;
    const shownOn = (/** @type {number} */ side) => [...running].filter((index) =>
        contexts[index].side === side && !contexts[index].folded && showsContext(state, index));
    const shown = shownOn(state.side);
    const apart = shown.length > 1 && shown.length <= mostApart;
    const lanes = apart && !store.diff
        ? shown.map((index) => activityLane(store, width, contexts[index].name, [index]))
        : sides.map((_, side) =>
            activityLane(store, width, store.diff ? ["CPU before", "CPU after"][side]
                : "CPU", shownOn(side)));
    eventNames.forEach((name, kind) => {
        const all = shownEvents(store, kind, null);
        /** @type {[string, Happening[]][]} */
        const groups = apart
            ? shown.map((index) =>
                [`${name} · ${contexts[index].name}`, all.filter((it) => it.context === index)])
            : [[shown.length > 1 ? `${name} · ${shown.length} contexts` : name, all]];
        for (const [title, own] of groups)
            if (own.length > 0) lanes.push(happeningLane(store, width, title, own));
    });
    const counters = shownCounters(store);
    const drawn = counters.slice(0, most - lanes.length);
    lanes.push(...drawn.map(({ name, counter }) => counterLane(store, width, name, counter)));
    return { lanes, leftOut: counters.length - drawn.length };
}
