// Keeps the whole view in the address, so that reload, Back, Forward and a link restore it.

/** @import { State, Store } from "./store.js" */
/** @import { Span } from "./totals.js" */

/** @param {Store} store @returns {string} */
function addressOf({ state, initial }) {
    const span = (/** @type {Span | null} */ it) => (it ? `${it.from}-${it.to}` : "");
    const words = (/** @type {State} */ it) => ({
        view: it.view, value: it.metric.name, context: it.context, thread: it.thread, task: it.task,
        range: span(it.range), window: span(it.window), event: it.event, inverted: it.inverted,
        zoom: it.focus.join("."), side: it.side, search: it.search, function: it.selected,
        sort: it.sort, ascending: it.ascending, theme: it.theme,
    });
    const usual = new Map(Object.entries(words(initial)));
    const changed = Object.entries(words(state)).filter(([key, value]) => value !== usual.get(key));
    return `#${new URLSearchParams(changed.map(([key, value]) => [key, String(value)]))}`;
}

/** Anyone may have written the address, so what the page does not have is ignored.
 * @param {Store} store @param {string} address @returns {State} */
function stateAt({ profile, initial, size, viewNames }, address) {
    const words = new URLSearchParams(address.slice(1));
    const { whole, labels } = profile;
    const within = (/** @type {string | null} */ text, /** @type {number} */ count) =>
        (text !== null && /^\d+$/.test(text) && Number(text) < count ? Number(text) : undefined);
    const index = (/** @type {string} */ key, /** @type {number} */ count) => within(words.get(key), count);
    const among = (/** @type {string} */ key, /** @type {Iterable<string>} */ all) =>
        [...all].find((it) => it === words.get(key));
    function span(/** @type {string} */ key) {
        const [from, to] = (words.get(key) ?? "").split("-").map(Number);
        return profile.timed && from >= whole.from && from < to && to <= whole.to ? { from, to } : null;
    }
    return {
        view: among("view", viewNames.keys()) ?? initial.view,
        metric: profile.metrics.find(({ name }) => name === words.get("value")) ?? initial.metric,
        context: index("context", profile.contexts.length) ?? -1,
        thread: among("thread", profile.strands.flatMap((strand) => strand.threads)) ?? "",
        task: among("task", profile.strands.flatMap((strand) => strand.tasks)) ?? "",
        range: span("range"),
        window: span("window") ?? whole,
        event: index("event", profile.happenings.length) ?? -1,
        inverted: words.has("inverted"),
        focus: (words.get("zoom") ?? "").split(".").flatMap((it) => within(it, labels.length) ?? []),
        side: index("side", profile.sides.length) ?? initial.side,
        search: words.get("search") ?? "",
        selected: index("function", labels.length) ?? -1,
        sort: index("sort", profile.sides.length === 2 ? 5 : 3) ?? 0,
        ascending: words.has("ascending"),
        theme: among("theme", ["light", "dark"]) ?? "",
        size,
    };
}

/** One gesture, such as a drag or a typed word, is one step of the history. @param {Store} store */
export function addAddress(store) {
    let [gesture, written, pressed, wheeling, timer] = [0, -1, false, false, 0];
    let shown = "";
    function restore() {
        store.state = stateAt(store, location.hash);
        shown = addressOf(store);
        written = -1;
    }
    function write() {
        const address = addressOf(store);
        if (pressed || address === shown) return;
        history[written === gesture ? "replaceState" : "pushState"](null, "", address);
        [shown, written] = [address, gesture];
    }
    /** @param {string[]} types @param {(event: Event) => void} listener */
    const listen = (types, listener) =>
        types.forEach((type) => document.addEventListener(type, listener, { capture: true, passive: true }));
    listen(["pointerdown", "keydown", "focusin", "change", "wheel"], (event) => {
        const typing = event.type === "keydown" && event.target instanceof HTMLInputElement;
        const goesOn = typing || (event.type === "wheel" && wheeling)
            || (event instanceof KeyboardEvent && event.repeat);
        if (!goesOn && !pressed) gesture++;
        wheeling = event.type === "wheel";
        pressed ||= event.type === "pointerdown" && !(event.target instanceof HTMLSelectElement);
    });
    listen(["pointerup", "pointercancel"], () => {
        pressed = false;
        store.set({});
    });
    addEventListener("popstate", () => {
        restore();
        store.set({});
    });
    restore();
    // Browsers ignore an address that changes many times a second, as under a wheel.
    store.views.push(() => {
        clearTimeout(timer);
        if (wheeling) timer = window.setTimeout(write, 150);
        else write();
    });
}
