// The header, the toolbar and the keys that work anywhere.
import { byId, facts, hideTip, make, onKey, part } from "./dom.js";
import { amount, percent } from "./format.js";
import { filterKeys } from "./store.js";
import { isEstimate, showsContext } from "./totals.js";

/** @import { Thread } from "./data.js" */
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
    const { profile: { sides }, diff } = store;
    const title = sides.map((side) => side.name).join("  →  ");
    document.title = `${title} · vmtap`;
    part("title").append(title, make("span", "place", diff ? "" : sides[0].command));
    const about = sides.flatMap((side, index) => [
        make("h3", "", diff ? ["Before", "After"][index] : "Recording"), facts(summaryPairs(side.summary))]);
    part("about-text").append(...about);
    part("warnings").textContent = sides.flatMap(({ name, summary }) => {
        const losses = /^losses +(?!none| )(.*)$/m.exec(summary);
        const warnings = [...summary.matchAll(/^warning +(.*)$/gm)].map(([, text]) => `${name}: ${text}.`);
        return losses ? [`${name} is incomplete: ${losses[1]}.`, ...warnings] : warnings;
    }).join("\n");
    for (const name of ["about", "help"])
        part(`show-${name}`).addEventListener("click", () => byId(name, HTMLDialogElement).showModal());
}

/** The OS threads, then the engine's threads, of the contexts that are shown.
 * @param {Store} store @returns {[string, (thread: Thread) => boolean][]} */
function threadChoices({ profile, state }) {
    const own = profile.threads.filter((thread) => showsContext(state, thread.context));
    const osThreads = new Set(own.map((thread) => thread.osThread));
    const oneContext = own.every((thread) => thread.context === own[0].context);
    const names = new Set(oneContext ? own.map((thread) => thread.name) : []);
    /** @type {ReturnType<typeof threadChoices>} */
    const choices = [];
    for (const id of osThreads.size > 1 ? osThreads : [])
        choices.push([`OS thread ${id}`, (thread) => thread.osThread === id]);
    for (const name of names.size > 1 ? names : [])
        choices.push([name, (thread) => thread.name === name]);
    return choices;
}

/** @param {Store} store */
function addSources(store) {
    const { contexts, threads, running } = store.profile;
    const [contextList, threadList] = ["context", "thread"].map((id) => byId(id, HTMLSelectElement));
    contextList.hidden = running.size < 2 || store.diff;
    for (const index of running) contextList.append(new Option(contexts[index].name, String(index)));
    contextList.addEventListener("change", () =>
        store.set({ context: Number(contextList.value), threads: null }));
    threadList.addEventListener("change", () => {
        const test = threadChoices(store)[threadList.selectedIndex - 1]?.[1];
        store.set({ threads: test ? Uint8Array.from(threads, (thread) => Number(test(thread))) : null });
    });
    store.views.push((changed) => {
        if (!changed("context")) return;
        const choices = threadChoices(store);
        contextList.value = String(store.state.context);
        threadList.hidden = choices.length === 0 || store.diff;
        threadList.replaceChildren(new Option("All threads"), ...choices.map(([name]) => new Option(name)));
    });
}

/** @param {Store} store */
function addSearch(store) {
    const search = byId("search", HTMLInputElement);
    search.addEventListener("input", () => store.set({ search: search.value }));
    search.addEventListener("keydown", (event) => onKey(event, {
        Enter: () => part(store.state.view).focus(),
        Escape() {
            store.set({ search: "" });
            part(store.state.view).focus();
        },
    }));
    store.views.push((changed) => {
        if (!changed(...filterKeys, "search", "side")) return;
        const { matches, totals } = store;
        if (search.value !== store.state.search) search.value = store.state.search;
        part("found").textContent = matches ? percent(totals.matching(matches), totals.sum) : "";
    });
}

/** Says so while the page shows less than was recorded. @param {Store} store */
function thinningNote({ profile, state }) {
    const estimate = isEstimate(state);
    const step = estimate ? state.metric.rows.resolution : profile.spans.resolution;
    if (!estimate && (state.view !== "chart" || step === 0)) return "";
    return `${estimate ? "Estimated: this" : "This"} page keeps one stack for each ${amount(step, "ns")}. `
        + "For an exact part, use vmtap view --from and --to.";
}

/** Undoes one thing: the zoom, the selected function, the search or the range. @param {Store} store */
function stepBack(store) {
    const { view, focus, selected, search } = store.state;
    hideTip();
    if (view === "graph" && focus.length > 0) store.set({ focus: [] });
    else if (selected >= 0) store.set({ selected: -1 });
    else if (search !== "") store.set({ search: "" });
    else store.showAll();
}

/** @param {Store} store */
export function addControls(store) {
    const { metrics, timed } = store.profile;
    const views = [["graph", "Flame graph"], ["chart", "Flame chart"], ["table", "Functions"]]
        .filter(([id]) => timed || id !== "chart");
    const invert = () => store.set({ inverted: !store.state.inverted, focus: [] });
    const flipTheme = () => store.set({ theme: store.state.theme === "dark" ? "light" : "dark" });
    const metricAt = () => metrics.indexOf(store.state.metric);

    addHeader(store);
    addSources(store);
    addSearch(store);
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
        for (const id of ["graph", "chart", "table"]) part(id).hidden = id !== view;
        part("chart-ruler").hidden = view !== "chart";
        part("thinned").textContent = thinningNote(store);
        part("invert").hidden = view !== "graph";
        part("invert").ariaPressed = String(inverted);
        part("unzoom").hidden = view !== "graph" || focus.length === 0;
        part("legend").hidden = view !== "graph" || !store.diff;
    });

    const open = (/** @type {string} */ view) => () => {
        store.set({ view });
        store.draw();
        part(view).focus();
    };
    document.addEventListener("keydown", (event) => {
        if (event.target instanceof Element && event.target.closest("input, select, dialog")) return;
        onKey(event, {
            1: open("graph"),
            2: timed ? open("chart") : undefined,
            3: open("table"),
            "/": () => part("search").focus(),
            "?": () => part("show-help").click(),
            "+": timed ? () => store.scale(0.5, 0.5) : undefined,
            "=": timed ? () => store.scale(0.5, 0.5) : undefined,
            "-": timed ? () => store.scale(2, 0.5) : undefined,
            b: () => store.set({ side: (store.state.side + 1) % store.sides.length }),
            d: flipTheme,
            i: invert,
            t: () => part("lanes").focus(),
            v: () => store.set({ metric: metrics[(metricAt() + 1) % metrics.length] }),
            Escape: () => stepBack(store),
        });
    });
}
