// What the user has chosen, and what follows from it. Views change it only through set().
import { clamp } from "./dom.js";
import { Palette } from "./palette.js";
import { Totals } from "./totals.js";

/** @import { Profile } from "./data.js" */
/** @import { Filter, Span } from "./totals.js" */

/**
 * @typedef {object} Choices
 * @property {string} view The id of a tab's panel.
 * @property {Span} window What the timeline shows.
 * @property {boolean} inverted
 * @property {number[]} focus The path of the branch that the flame graph is zoomed to.
 * @property {number} side The side that gives a diff its widths.
 * @property {string} search
 * @property {number} selected A label, or -1.
 * @property {string} theme
 * @property {number} size Counts the times that the page was resized.
 *
 * @typedef {Filter & Choices} State
 * @typedef {(...keys: (keyof State)[]) => boolean} Changed
 */

/** @type {(keyof State)[]} */
export const filterKeys = ["metric", "context", "threads", "range"];

export class Store {
    /** @param {Profile} profile @param {string} theme */
    constructor(profile, theme) {
        this.profile = profile;
        this.diff = profile.sides.length === 2;
        /** @type {Readonly<State>} */
        this.state = {
            metric: profile.firstMetric, context: -1, threads: null, range: null, view: "graph",
            window: profile.whole, inverted: false, focus: [],
            side: profile.sides.length - 1, search: "", selected: -1, theme, size: 0,
        };
        /** @type {Partial<State>} */
        this.drawn = {};
        this.sides = profile.sides.map((_, side) => new Totals(profile, side));
        this.palette = new Palette(profile.labels);
        /** For each label, whether the search finds it. @type {Uint8Array | null} */
        this.matches = null;
        /** @type {((changed: Changed) => void)[]} */
        this.views = [];
        this.pending = false;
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
        let { window } = this.state;
        if (length === span) return this.showAll();
        if (range.from < window.from || range.to > window.to) {
            const width = Math.max(length, window.to - window.from);
            const left = clamp(window.from, range.to - width, range.from);
            window = { from: left, to: left + width };
        }
        this.set({ range, window });
    }

    /** @param {number} factor @param {number} pivot The fraction of the range that stays put. */
    scale(factor, pivot) {
        const length = this.span.to - this.span.from;
        const scaled = Math.max(10, length * factor);
        this.select(this.span.from + (length - scaled) * pivot, scaled);
    }

    showAll() {
        this.set({ range: null, window: this.profile.whole });
    }

    draw() {
        const { state, drawn } = this;
        /** @type {Changed} */
        const changed = (...keys) => keys.some((key) => state[key] !== drawn[key]);
        this.pending = false;
        this.drawn = state;
        if (changed(...filterKeys)) for (const side of this.sides) side.update(state);
        if (changed("theme")) {
            document.documentElement.dataset.theme = state.theme;
            this.palette = new Palette(this.profile.labels);
        }
        if (changed("search")) {
            const wanted = state.search.toLowerCase();
            this.matches = wanted === "" ? null : Uint8Array.from(this.profile.labels,
                (label) => Number(label.text.toLowerCase().includes(wanted)));
        }
        for (const view of this.views) view(changed);
    }
}
