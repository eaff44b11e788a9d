// What the user has chosen, and what follows from it. Views change it only through set().
import { pathToward } from "./branch.js";
import { Happened } from "./data.js";
import { clamp } from "./dom.js";
import { Palette } from "./palette.js";
import { findMatches } from "./search.js";
import { showsStrand, Totals } from "./totals.js";

/** @import { Metric, Profile } from "./data.js" */
/** @import { Filter, Span } from "./totals.js" */

/**
 * @typedef {object} State All but `size` is in the address.
 * @property {string} view The id of a tab's panel.
 * @property {Metric} metric
 * @property {number} context -1 for all.
 * @property {string} thread One of a strand's `threads`, or "".
 * @property {string} task One of a strand's `tasks`, or "".
 * @property {Span | null} range
 * @property {Span} window What the timeline shows.
 * @property {number} event The index of the picked one, or -1.
 * @property {boolean} inverted
 * @property {number[]} focus The path of the branch that the flame graph is zoomed to.
 * @property {number} side The side that gives a diff its widths.
 * @property {string} search
 * @property {number} selected A label, or -1.
 * @property {number} sort A column of the table.
 * @property {boolean} ascending
 * @property {string} theme "" follows the system.
 * @property {number} size Counts the times that the page was resized.
 *
 * @typedef {State & { colors: string }} Drawn With the theme that is in force.
 * @typedef {(...keys: (keyof Drawn)[]) => boolean} Changed
 */

/** @type {(keyof State)[]} */
export const filterKeys = ["metric", "context", "thread", "task", "range"];

export class Store {
    /** @param {Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.diff = profile.sides.length === 2;
        this.viewNames = new Map([["graph", "Flame graph"], ["chart", "Flame chart"], ["table", "Functions"],
            ["source", "Source"]]);
        if (!profile.timed) this.viewNames.delete("chart");
        if (profile.lines.places.length === 0 || this.diff) this.viewNames.delete("source");
        /** @type {Readonly<State>} */
        this.initial = {
            view: "graph", metric: profile.firstMetric, context: -1, thread: "", task: "", range: null,
            window: profile.whole, event: -1, inverted: false, focus: [], side: profile.sides.length - 1,
            search: "", selected: -1, sort: 0, ascending: false, theme: "", size: 0,
        };
        this.state = this.initial;
        /** @type {Partial<Drawn>} */
        this.drawn = {};
        /** @type {Filter} */
        this.filter = { ...this.state, strands: null };
        this.sides = profile.sides.map((_, side) => new Totals(profile, side));
        this.dark = matchMedia("(prefers-color-scheme: dark)");
        this.palette = new Palette(profile.labels);
        /** For each label, whether the search finds it. @type {Uint8Array | null} */
        this.matches = null;
        /** The box that selected the function, until the filter changes.
         * @type {{ label: number, describe: () => Node[] } | undefined} */
        this.frame = undefined;
        /** @type {((changed: Changed) => void)[]} */
        this.views = [];
        this.pending = false;
    }

    get size() {
        return this.state.size;
    }

    get colors() {
        return this.state.theme || (this.dark.matches ? "dark" : "light");
    }

    get totals() {
        return this.sides[this.state.side];
    }

    /** The selected range, or else all that the timeline shows. */
    get span() {
        return this.state.range ?? this.state.window;
    }

    /** @param {Partial<State>} changes */
    set(changes) {
        this.state = { ...this.state, ...changes };
        if (this.pending) return;
        this.pending = true;
        requestAnimationFrame(() => this.draw());
    }

    /** Selects a range, moved to lie inside the recording. The timeline follows it.
     * @param {number} start @param {number} length */
    select(start, length) {
        const { whole } = this.profile;
        const span = whole.to - whole.from;
        length = clamp(Math.round(length), 1, span);
        const from = clamp(Math.round(start), whole.from, whole.to - length);
        const range = { from, to: from + length };
        if (length === span) return this.showAll();
        this.follow(range);
        this.set({ range, event: -1 });
    }

    /** Moves or widens the timeline until it shows a span. @param {Span} span */
    follow({ from, to }) {
        const { window } = this.state;
        if (from >= window.from && to <= window.to) return;
        const width = Math.max(to - from, window.to - window.from);
        const left = clamp(window.from, to - width, from);
        this.set({ window: { from: left, to: left + width } });
    }

    /** Zooms the graph until one of these functions can be read.
     * @param {(label: number) => boolean} wanted */
    goTo(wanted) {
        this.set({ focus: pathToward(this.profile, this.totals, this.state.inverted, wanted) });
    }

    /** Selects a function from a list. @param {number} label */
    show(label) {
        this.set({ selected: label });
        this.goTo((it) => it === label);
    }

    /** @param {number} factor @param {number} pivot The fraction of the range that stays put. */
    scale(factor, pivot) {
        const length = this.span.to - this.span.from;
        const scaled = Math.max(10, length * factor);
        this.select(this.span.from + (length - scaled) * pivot, scaled);
    }

    showAll() {
        this.set({ range: null, event: -1, window: this.profile.whole });
    }

    /** @param {boolean} otherStrands @returns {Filter} */
    makeFilter(otherStrands) {
        const { profile, state: { metric, context, thread, task, range } } = this;
        let { strands } = this.filter;
        if (otherStrands)
            strands = thread === "" && task === "" ? null
                : Uint8Array.from(profile.strands, ({ threads, tasks }) =>
                Number((thread === "" || threads.includes(thread)) && (task === "" || tasks.includes(task))));
        const filter = { metric, context, strands, range };
        const pause = range && profile.happenings.find((it) => it.kind === Happened.pause
            && it.start <= range.from && range.to <= it.start + it.duration
            && range.to - range.from < 2 * profile.contexts[it.context].interval
            && showsStrand(filter, it.context, it.strand));
        return { ...filter, pause: pause ?? undefined };
    }

    draw() {
        const { drawn } = this;
        const state = { ...this.state, colors: this.colors };
        /** @type {Changed} */
        const changed = (...keys) => keys.some((key) => state[key] !== drawn[key]);
        this.pending = false;
        this.drawn = state;
        if (changed(...filterKeys)) {
            this.filter = this.makeFilter(changed("thread", "task"));
            for (const side of this.sides) side.update(this.filter);
        }
        if (changed(...filterKeys, "side", "view", "inverted")) this.frame = undefined;
        if (changed("colors")) {
            document.documentElement.dataset.theme = state.colors;
            this.palette = new Palette(this.profile.labels);
        }
        if (changed("search")) this.matches = findMatches(this.profile.labels, state.search);
        for (const view of this.views) view(changed);
    }
}
