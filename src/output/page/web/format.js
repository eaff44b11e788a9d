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
