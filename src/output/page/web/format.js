// Numbers and names as people read them.

/** @typedef {"ns" | "count" | "bytes"} Unit */

/** Three significant digits. @param {number} value */
function short(value) {
    return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

const groupedDigits = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/** @param {number} value @param {Unit} unit @returns {string} */
export function amount(value, unit) {
    if (value < 0) return `−${amount(-value, unit)}`;
    if (unit === "count" || value === 0) return groupedDigits.format(value);
    const [base, names] = unit === "ns"
        ? [1000, ["ns", "µs", "ms", "s"]]
        : [1024, ["B", "KiB", "MiB", "GiB", "TiB"]];
    let step = 0;
    for (; value >= base - 0.5 && step + 1 < names.length; step++) value /= base;
    return `${step === 0 ? value.toFixed(0) : short(value)} ${names[step]}`;
}

/** @param {number} change @param {Unit} unit */
export function signed(change, unit) {
    return (change > 0 ? "+" : "") + amount(change, unit);
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
    return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** @param {number} before @param {number} after */
export function growth(before, after) {
    if (before === after) return "0%";
    if (before === 0 || after === 0) return before === 0 ? "new" : "gone";
    return (after > before ? "+" : "−") + percent(Math.abs(after - before), before);
}

/** A point in time, with the digits to tell it from one `step` away.
 * @param {number} time @param {number} step */
export function instant(time, step) {
    if (time === 0) return "0";
    const [scale, name] = time >= 1e9 ? [1e9, "s"] : time >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
    const digits = Math.min(9, Math.max(0, Math.ceil(Math.log10(scale / step) - 1e-9)));
    return `${(time / scale).toFixed(digits)} ${name}`;
}

/** Reads `1.5s-2s`. An end may be left out, and the first may take the unit of the second.
 * @param {string} text @param {{ from: number, to: number }} whole */
export function parseRange(text, whole) {
    const time = String.raw`(?:(\d+\.?\d*|\.\d+)\s*(ns|us|µs|ms|s|m|h)?)?`;
    const found = new RegExp(String.raw`^\s*${time}\s*(?:-|–|to)\s*${time}\s*$`).exec(text);
    if (!found) return null;
    /** @type {Record<string, number>} */
    const scales = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 3.6e12 };
    const [, first, firstUnit, last, lastUnit] = found;
    const from = first ? Number(first) * scales[firstUnit ?? lastUnit] : whole.from;
    const to = last ? Number(last) * scales[lastUnit] : whole.to;
    if (Number.isNaN(from + to)) return null;
    return { from: Math.max(whole.from, Math.round(from)), to: Math.min(whole.to, Math.round(to)) };
}

/** Splits `name (file:line)`. @param {string} text */
export function splitLabel(text) {
    const at = text.endsWith(")") ? text.indexOf(" (") : -1;
    if (at <= 0) return { name: text, place: "" };
    return { name: text.slice(0, at), place: text.slice(at + 2, -1) };
}

/** `file:line` without the folders. @param {string} place */
export function shortPlace(place) {
    return place.slice(place.lastIndexOf("/") + 1);
}
