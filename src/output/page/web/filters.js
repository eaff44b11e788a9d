// The toolbar's filters: context, thread, task, the search, and a range that is typed.
import { stackOf } from "./data.js";
import { byId, onKey, part } from "./dom.js";
import { amount, parseRange, percent } from "./format.js";
import { findMatches } from "./search.js";
import { filterKeys } from "./store.js";
import { showsContext } from "./totals.js";

/** @import { Strand } from "./data.js" */
/** @import { Store } from "./store.js" */

/** @typedef {{ key: string, strand: Strand, time: number, nodes: Map<number, number> }} Group */

/** The time of each of the keys that the shown strands have, the greatest first.
 * @param {Store} store @param {(strand: Strand) => string[]} keysOf */
function groupStrands({ profile, state }, keysOf) {
    /** @type {Map<string, Group>} */
    const groups = new Map();
    const ofStrand = profile.strands.map((strand) => {
        const shown = showsContext(state, strand.context) && !profile.contexts[strand.context].folded;
        return (shown ? keysOf(strand) : []).map((key) => {
            const group = groups.get(key) ?? { key, strand, time: 0, nodes: new Map() };
            groups.set(key, group);
            return group;
        });
    });
    const { strand, node, value } = profile.time;
    for (let row = 0; row < value.length; row++)
        for (const group of ofStrand[strand[row]]) {
            group.time += value[row];
            group.nodes.set(node[row], (group.nodes.get(node[row]) ?? 0) + value[row]);
        }
    return [...groups.values()].sort((one, other) => other.time - one.time);
}

/** A thread has no name, so it takes that of the script function in its heaviest stack.
 * @param {Store} store @param {Group} group */
function threadName({ profile }, { strand, nodes }) {
    if (strand.thread === "") return `${amount(profile.sides[0].otherThreads, "count")} lighter threads`;
    const [node] = [...nodes].reduce((most, it) => (it[1] > most[1] ? it : most), [0, 0]);
    const stack = stackOf(profile.tree, node).reverse().map((label) => profile.labels[label]);
    const named = stack.find(({ place }) => place !== "") ?? stack.at(0);
    return `${named ? `${named.name} · ` : ""}thread ${strand.thread}`;
}

/** @param {Group} group @param {string} name */
function groupOption({ key, time }, name) {
    return new Option(`${amount(time, "ns")} · ${name}`, key);
}

/** @param {Store} store */
function threadOptions(store) {
    const { contexts } = store.profile;
    const osThreads = groupStrands(store, (strand) => strand.threads.slice(0, 1));
    const threads = groupStrands(store, (strand) => strand.threads.slice(1));
    const owners = new Set(threads.map(({ strand }) => strand.context));
    return [
        ...(osThreads.length > 1 ? osThreads : []).map((it) =>
            groupOption(it, `OS thread ${it.strand.osThread}`)),
        ...(threads.length > owners.size ? threads : []).map((it) => groupOption(it,
            threadName(store, it) + (owners.size > 1 ? ` · ${contexts[it.strand.context].name}` : ""))),
    ];
}

/** @param {Store} store */
function taskOptions(store) {
    const options = groupStrands(store, (strand) => strand.tasks).map((it) => groupOption(it, it.key));
    const { otherTasks } = store.profile.sides[0];
    const rest = new Option(`${amount(otherTasks, "count")} lighter ones: use vmtap view --task`, "");
    return otherTasks > 0 ? [...options, Object.assign(rest, { disabled: true })] : options;
}

/** @param {Store} store */
function addLists(store) {
    const { contexts, running } = store.profile;
    const [contextList, threadList, taskList] = ["context", "thread", "task"].map((id) =>
        byId(id, HTMLSelectElement));
    contextList.hidden = running.size < 2 || store.diff;
    for (const index of running) contextList.append(new Option(contexts[index].name, String(index)));
    contextList.addEventListener("change", () =>
        store.set({ context: Number(contextList.value), thread: "", task: "" }));
    threadList.addEventListener("change", () => store.set({ thread: threadList.value }));
    taskList.addEventListener("change", () => store.set({ task: taskList.value }));
    /** @param {HTMLSelectElement} list @param {string} all @param {HTMLOptionElement[]} options */
    function fill(list, all, options) {
        list.hidden = options.length === 0;
        list.replaceChildren(new Option(all, ""), ...options);
    }
    store.views.push((changed) => {
        if (changed("context")) {
            fill(threadList, "All threads", store.diff ? [] : threadOptions(store));
            fill(taskList, "All tasks", store.diff ? [] : taskOptions(store));
        }
        if (!changed("context", "thread", "task")) return;
        contextList.value = String(store.state.context);
        threadList.value = store.state.thread;
        taskList.value = store.state.task;
    });
}

/** @param {Store} store */
function addSearch(store) {
    const search = byId("search", HTMLInputElement);
    search.addEventListener("input", () => {
        const matches = findMatches(store.profile.labels, search.value);
        store.set({ search: search.value });
        store.goTo((label) => matches?.[label] === 1);
    });
    search.addEventListener("keydown", (event) => onKey(event, {
        Enter: () => part(store.state.view).focus(),
        Escape() {
            store.set({ search: "", focus: [] });
            part(store.state.view).focus();
        },
    }));
    store.views.push((changed) => {
        if (!changed(...filterKeys, "search", "side")) return;
        const { matches, totals } = store;
        if (search.value !== store.state.search) search.value = store.state.search;
        part("found").textContent = !matches ? ""
            : matches.includes(1) ? percent(totals.matching(matches), totals.sum) : "no match";
    });
}

/** @param {Store} store */
function addTypedRange(store) {
    const field = byId("typed", HTMLInputElement);
    const { whole } = store.profile;
    function take() {
        const range = parseRange(field.value, whole);
        field.setCustomValidity(!range ? "Type two times, such as 1.5s-2s or 200ms-"
            : range.from >= range.to
                ? `That is no part of the recording, which ends at ${amount(whole.to, "ns")}` : "");
        if (!field.reportValidity() || !range) return;
        store.select(range.from, range.to - range.from);
        field.value = "";
    }
    field.addEventListener("input", () => field.setCustomValidity(""));
    field.addEventListener("keydown", (event) =>
        onKey(event, { Enter: take, Escape: () => part("lanes").focus() }));
}

/** @param {Store} store */
export function addFilters(store) {
    addLists(store);
    addSearch(store);
    addTypedRange(store);
}
