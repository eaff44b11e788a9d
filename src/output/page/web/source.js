// The source view: the time of each line of the selected function, or of the heaviest ones.
import { make, part } from "./dom.js";
import { amount, percent } from "./format.js";
import { filterKeys } from "./store.js";
import { functionName } from "./table.js";
import { Totals } from "./totals.js";

/** @import { Store } from "./store.js" */

const mostFunctions = 10;

/** @param {Store} store @param {Totals} totals @param {number} label @param {number[]} places */
function listFunction(store, totals, label, places) {
    const { lines } = store.profile;
    const { path = "", remark = "", text = new Map() } = lines.sources.get(label) ?? {};
    const placeOf = new Map(places.map((place) => [lines.places[place].number, place]));
    const whole = totals.matching(Uint8Array.from(lines.places, (place) => Number(place.label === label)));
    const cell = (/** @type {number} */ value) => {
        if (!(value > 0)) return make("td", "number");
        const share = make("span", "share", percent(value, whole));
        share.style.setProperty("--share", share.textContent);
        return Object.assign(make("td", "number", amount(value, "ns"), share), { title: String(value) });
    };
    const numbers = [...new Set([...placeOf.keys(), ...text.keys()])].sort((one, other) => one - other);
    const rows = numbers.map((number, at) => {
        const place = placeOf.get(number) ?? -1;
        return make("tr", at > 0 && number > numbers[at - 1] + 1 ? "after-gap" : "",
            cell(totals.self[place]), cell(totals.total[place]),
            make("td", "line", number > 0 ? String(number) : "?"),
            make("td", "code", number > 0 ? text.get(number) ?? "" : "(no line is known)"));
    });
    const heads = [["number", "Self"], ["number", "Total"], ["line", "Line"], ["code", ""]];
    return make("section", "",
        make("h2", "", functionName(store, label), make("span", "number", amount(whole, "ns"))),
        make("p", "place", [path, remark].filter((it) => it !== "").join(": ")),
        make("table", "",
            make("thead", "", make("tr", "", ...heads.map(([kind, name]) => make("th", kind, name)))),
            make("tbody", "", ...rows)));
}

/** @param {Store} store @param {Totals} totals */
function listSource(store, totals) {
    const { profile: { lines }, state: { metric, selected }, matches } = store;
    if (!metric.lines) return [make("p", "place", `Lines have time, and no ${metric.name.toLowerCase()}.`)];
    totals.update({ ...store.filter, metric: { ...metric, ...metric.lines }, pause: undefined });
    /** @type {Map<number, { places: number[], self: number }>} */
    const functions = new Map();
    // A built-in has no lines, and is listed only when asked for.
    const scripts = new Set(lines.places.filter(({ number }) => number > 0).map(({ label }) => label));
    lines.places.forEach(({ label }, place) => {
        const wanted = selected >= 0 ? label === selected : matches ? matches[label] : scripts.has(label);
        if (label === 0 || totals.total[place] === 0 || !wanted) return;
        const found = functions.get(label) ?? { places: [], self: 0 };
        found.places.push(place);
        found.self += totals.self[place];
        functions.set(label, found);
    });
    const heaviest = [...functions].sort(([, one], [, other]) => other.self - one.self);
    const notes = [
        heaviest.length === 0 ? "No line has time in this selection." : "",
        heaviest.length > mostFunctions
            ? `${heaviest.length - mostFunctions} more functions have lines: select one, or search.` : "",
        lines.hasText ? "" : "This page holds no source text. vmtap view --source puts it in.",
    ];
    return [
        ...heaviest.slice(0, mostFunctions).map(([label, { places }]) =>
            listFunction(store, totals, label, places)),
        ...notes.filter((note) => note !== "").map((note) => make("p", "place", note)),
    ];
}

/** @param {Store} store */
export function addSource(store) {
    const { profile } = store;
    const totals = new Totals(profile, 0, profile.lines.tree, profile.lines.places.length);
    const panel = part("source");
    store.views.push((changed) => {
        if (store.state.view !== "source" || !changed(...filterKeys, "view", "selected", "search", "colors"))
            return;
        const scrolled = changed("selected", "search") ? 0 : panel.scrollTop;
        panel.replaceChildren(...listSource(store, totals));
        panel.scrollTop = scrolled;
    });
}
