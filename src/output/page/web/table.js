// The function table. It grows as it is scrolled, so that a drag redraws only a screenful.
import { clamp, make, onKey, part } from "./dom.js";
import { amount, growth, percent, signed } from "./format.js";
import { filterKeys } from "./store.js";
import { withinNoise } from "./totals.js";

/** @import { Store } from "./store.js" */

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {(label: number) => number} value
 * @property {(label: number) => HTMLElement} cell
 */

const screenful = 60;

/** A function's colour, name and place. @param {Store} store @param {number} label */
export function functionName({ profile, palette }, label) {
    const { name, place, text } = profile.labels[label];
    const swatch = make("i", "swatch");
    swatch.style.background = palette.frame(label);
    const element = make("span", "function", swatch, make("span", "name", name),
        make("span", "place", place));
    element.title = text;
    return element;
}

/** @param {Store} store @returns {Column[]} */
function tableColumns({ sides, state: { metric }, diff }) {
    /** @param {string} name @param {Float64Array} values @param {number} sum @returns {Column} */
    const plain = (name, values, sum) => ({
        name,
        value: (label) => values[label],
        cell(label) {
            const share = make("span", "share", percent(values[label], sum));
            share.style.setProperty("--share", share.textContent);
            return make("td", "number", amount(values[label], metric.unit), share);
        },
    });
    /** @param {string} name @param {Float64Array} before @param {Float64Array} after @returns {Column} */
    const change = (name, before, after) => ({
        name,
        value: (label) => after[label] - before[label],
        cell(label) {
            const by = after[label] - before[label];
            const noise = withinNoise(sides, before[label], after[label]);
            return make("td", `number ${noise || by === 0 ? "same" : by > 0 ? "more" : "less"}`,
                signed(by, metric.unit),
                make("span", "share", noise ? "noise" : growth(before[label], after[label])));
        },
    });
    const [first, second] = sides;
    if (!diff) return [plain("Self", first.self, first.sum), plain("Total", first.total, first.sum)];
    return [
        change("Self change", first.self, second.self),
        plain("Self before", first.self, first.sum),
        plain("Self after", second.self, second.sum),
        change("Total change", first.total, second.total),
    ];
}

export class Table {
    /** @param {Store} store */
    constructor(store) {
        this.store = store;
        this.panel = part("table");
        this.body = make("tbody", "");
        /** @type {Column[]} */
        this.columns = tableColumns(store);
        /** The labels, in the order shown. @type {number[]} */
        this.order = [];
        this.heads = [...this.columns.map(({ name }) => name), "Function"].map((name, index) => {
            const button = make("button", "", name);
            button.addEventListener("click", () => this.sortBy(index));
            return make("th", index < this.columns.length ? "number" : "", button);
        });
        this.panel.append(make("table", "", make("thead", "", make("tr", "", ...this.heads)), this.body));
        this.panel.addEventListener("scroll", () => {
            const { scrollTop, clientHeight, scrollHeight } = this.panel;
            if (scrollTop + 2 * clientHeight > scrollHeight) this.extend(2 * this.body.rows.length);
        });
        this.panel.addEventListener("keydown", (event) =>
            onKey(event, { ArrowDown: () => this.step(1), ArrowUp: () => this.step(-1) }));
        store.views.push((changed) => {
            if (store.state.view !== "table") return;
            if (changed(...filterKeys, "view", "search", "sort", "ascending")) this.fill(0);
            else if (changed("colors", "size")) this.fill(this.panel.scrollTop);
            else if (changed("selected")) this.markSelected();
        });
    }

    /** @param {number} column */
    sortBy(column) {
        const { sort, ascending } = this.store.state;
        this.store.set({ sort: column, ascending: column === sort ? !ascending
            : column === this.columns.length });
    }

    /** @param {number} scrolled */
    fill(scrolled) {
        const { profile: { labels }, state: { sort, ascending }, sides, matches } = this.store;
        const rows = scrolled > 0 ? this.body.rows.length : 0;
        this.columns = tableColumns(this.store);
        const value = this.columns.at(sort)?.value;
        const way = ascending ? 1 : -1;
        this.order = [...labels.keys()].filter((label) =>
            sides.some((side) => side.total[label] > 0) && (!matches || matches[label]));
        this.order.sort((a, b) => way * (value ? value(a) - value(b)
            : Number(labels[a].text > labels[b].text) - Number(labels[a].text < labels[b].text)));
        this.heads.forEach((head, index) => {
            head.ariaSort = index !== sort ? null : way < 0 ? "descending" : "ascending";
        });
        this.body.replaceChildren();
        this.extend(Math.max(rows, screenful, Math.ceil(this.panel.clientHeight / 20)));
        this.panel.scrollTop = scrolled;
    }

    /** @param {number} count */
    extend(count) {
        for (const label of this.order.slice(this.body.rows.length, count)) {
            const cells = this.columns.map((column) =>
                Object.assign(column.cell(label), { title: String(column.value(label)) }));
            const row = make("tr", "", ...cells, make("td", "", functionName(this.store, label)));
            row.addEventListener("click", () => this.store.show(label));
            this.body.append(row);
        }
        this.markSelected();
    }

    markSelected() {
        this.body.querySelector(".selected")?.classList.remove("selected");
        this.body.rows[this.order.indexOf(this.store.state.selected)]?.classList.add("selected");
    }

    /** @param {number} by */
    step(by) {
        if (this.order.length === 0) return;
        const at = clamp(this.order.indexOf(this.store.state.selected) + by, 0, this.order.length - 1);
        this.extend(at + 1);
        this.body.rows[at].scrollIntoView({ block: "nearest" });
        part("spoken").textContent = this.body.rows[at].innerText;
        this.store.show(this.order[at]);
    }
}
