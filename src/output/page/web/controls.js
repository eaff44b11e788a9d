// The header, the toolbar and the keys that work anywhere.
import { Happened } from "./data.js";
import { byId, facts, hideTip, make, onKey, part } from "./dom.js";
import { nextEvent, pickEvent } from "./events.js";
import { amount } from "./format.js";
import { isEstimate, showsContext } from "./totals.js";

/** @import { Store } from "./store.js" */

/** A row of buttons of which one is pressed.
 * @param {Store} store @param {string} id @param {string[]} names
 * @param {() => number} current @param {(index: number) => void} choose */
function addChoice(store, id, names, current, choose) {
    const buttons = names.map((name) => make("button", "", name));
    buttons.forEach((button, index) => button.addEventListener("click", () => choose(index)));
    part(id).append(...buttons);
    store.views.push(() => buttons.forEach((button, index) => {
        button.ariaPressed = String(index === current());
    }));
}

/** Each line of a report's header is a word and a description.
 * @param {string} summary @returns {[string, string][]} */
function summaryPairs(summary) {
    return summary.trimEnd().split("\n").map((line) => {
        const word = line.split(" ", 1)[0];
        return [word, line.slice(word.length).trim()];
    });
}

/** @param {Store} store */
function addHeader(store) {
    const { profile: { sides, madeWith, lines, refused }, diff } = store;
    const title = sides.map((side) => side.name).join("  →  ");
    document.title = `${title} · vmtap`;
    part("title").append(title, make("span", "place", diff ? "" : sides[0].command));
    part("made-with").textContent = madeWith === "" ? "" : `Only ${madeWith}`;
    part("holds-source").hidden = !lines.hasText;
    const about = sides.flatMap((side, index) => [
        make("h3", "", diff ? ["Before", "After"][index] : "Recording"), facts(summaryPairs(side.summary))]);
    part("about-text").append(...about);
    const problems = sides.flatMap(({ name, summary }) => {
        const losses = /^losses +(?!none| )(.*)$/m.exec(summary);
        const warnings = [...summary.matchAll(/^warning +(.*)$/gm)].map(([, text]) => `${name}: ${text}.`);
        return losses ? [`${name} is incomplete: ${losses[1]}.`, ...warnings] : warnings;
    });
    problems.push(...refused.map(({ name, lack }) =>
        `${name} cannot be ${diff ? "compared" : "shown"}: ${lack}.`));
    part("warnings").textContent = problems.join("\n");
    for (const name of ["about", "help"])
        part(`show-${name}`).addEventListener("click", () => byId(name, HTMLDialogElement).showModal());
}

/** Says so while the figures are not all that they seem. @param {Store} store */
function caveat({ profile, state, filter }) {
    const { range, metric, view } = state;
    const contexts = profile.contexts.filter((_, index) => showsContext(state, index));
    const interval = contexts.reduce((most, it) => Math.max(most, it.interval), 0);
    const estimate = isEstimate(filter);
    const step = estimate ? metric.rows.resolution : view === "chart" ? profile.spans.resolution : 0;
    const notes = [];
    if (range && metric.lines && range.to - range.from < 2 * interval)
        notes.push(filter.pause ? "This is the stack that triggered the pause, which is too short to sample."
            : `A sample stands for ${amount(interval, "ns")}, so these stacks may lie around the range.`);
    else if (step > 0)
        notes.push(estimate ? "Estimated: this" : "This",
            `page keeps one stack for each ${amount(step, "ns")}.`,
            "For an exact part, use vmtap view --from and --to.");
    if ((range || view === "chart") && contexts.some(({ folded }) => folded))
        notes.push("Folded stacks have no times, and are left out.");
    if (metric.lack !== "") notes.push(`${metric.lack}.`);
    return notes.join(" ");
}

/** Undoes one thing: the zoom, the selected function, the search or the range. @param {Store} store */
function stepBack(store) {
    const { view, focus, selected, search, event, range } = store.state;
    hideTip();
    if (view === "graph" && focus.length > 0) store.set({ focus: [] });
    else if (selected >= 0) store.set({ selected: -1 });
    else if (search !== "") store.set({ search: "" });
    else if (event >= 0 && !range) store.set({ event: -1 });
    else store.showAll();
}

/** @param {Store} store */
export function addControls(store) {
    const { metrics, timed } = store.profile;
    const views = [...store.viewNames];
    const invert = () => store.set({ inverted: !store.state.inverted, focus: [] });
    const flipTheme = () => store.set({ theme: store.colors === "dark" ? "light" : "dark" });
    const metricAt = () => metrics.indexOf(store.state.metric);

    addHeader(store);
    addChoice(store, "views", views.map(([, name]) => name),
        () => views.findIndex(([id]) => id === store.state.view),
        (index) => store.set({ view: views[index][0] }));
    addChoice(store, "metrics", metrics.map(({ name }) => name), metricAt,
        (index) => store.set({ metric: metrics[index] }));
    if (store.diff)
        addChoice(store, "sides", ["Before", "After"], () => store.state.side,
            (side) => store.set({ side }));
    part("invert").addEventListener("click", invert);
    part("unzoom").addEventListener("click", () => store.set({ focus: [] }));
    part("theme").addEventListener("click", flipTheme);
    part("timeline").hidden = part("selection").hidden = !timed;
    store.views.push(() => {
        const { view, inverted, focus } = store.state;
        for (const id of ["graph", "chart", "table", "source"]) part(id).hidden = id !== view;
        part("chart-ruler").hidden = view !== "chart";
        part("thinned").textContent = caveat(store);
        part("invert").hidden = view !== "graph";
        part("invert").ariaPressed = String(inverted);
        part("unzoom").ariaDisabled = String(view !== "graph" || focus.length === 0);
        part("legend").hidden = view !== "graph" || !store.diff;
    });

    const open = (/** @type {string} */ view) => () => {
        store.set({ view });
        store.draw();
        part(view).focus();
    };
    const step = (/** @type {number} */ kind, /** @type {number} */ way) => () => {
        const next = timed ? nextEvent(store, kind, way) : undefined;
        if (next) pickEvent(store, next);
    };
    document.addEventListener("keydown", (event) => {
        if (event.target instanceof Element && event.target.closest("input, select, dialog")) return;
        onKey(event, {
            1: open("graph"),
            2: timed ? open("chart") : undefined,
            3: open("table"),
            4: store.viewNames.has("source") ? open("source") : undefined,
            "/": () => part("search").focus(),
            "?": () => part("show-help").click(),
            "+": timed ? () => store.scale(0.5, 0.5) : undefined,
            "=": timed ? () => store.scale(0.5, 0.5) : undefined,
            "-": timed ? () => store.scale(2, 0.5) : undefined,
            b: () => store.set({ side: (store.state.side + 1) % store.sides.length }),
            d: flipTheme,
            i: invert,
            p: step(Happened.pause, 1), P: step(Happened.pause, -1),
            k: step(Happened.task, 1), K: step(Happened.task, -1),
            m: step(Happened.mark, 1), M: step(Happened.mark, -1),
            c: step(Happened.compile, 1), C: step(Happened.compile, -1),
            r: () => part("typed").focus(),
            s: () => part("details").focus(),
            t: () => part("lanes").focus(),
            v: () => store.set({ metric: metrics[(metricAt() + 1) % metrics.length] }),
            Escape: () => stepBack(store),
        });
    });
}
