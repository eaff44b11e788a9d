// Rows of labelled boxes on a canvas that scrolls: what the flame graph and the flame chart share.
import { clamp, freshCanvas, hideTip, make, onKey, part, showTip } from "./dom.js";

/** @import { Store } from "./store.js" */

/**
 * @typedef {object} Box
 * @property {number} left
 * @property {number} right
 * @property {number} row
 * @property {number} label -1 for a box that is no function; it has a `title`.
 * @property {string} [title]
 * @property {string} [color] In place of its function's.
 * @property {boolean} [faded]
 * @property {() => Node[]} describe Without its name.
 * @property {() => void} zoom
 */

const rowHeight = 20;

/** The name and the place of a function, to head its tooltip.
 * @param {Store} store @param {number} label */
export function heading(store, label) {
    const { name, place } = store.profile.labels[label];
    return [make("div", "name", name), make("div", "place", place)];
}

/** @param {Store} store @param {Box} box */
function boxTip(store, box) {
    return [...(box.label < 0 ? [make("div", "name", box.title ?? "")] : heading(store, box.label)),
        ...box.describe()];
}

export class Boxes {
    /** @param {Store} store @param {HTMLElement} panel */
    constructor(store, panel) {
        this.store = store;
        this.panel = panel;
        this.canvas = make("canvas", "");
        this.width = this.height = this.scrolled = 0;
        this.sheet = make("div", "sheet", this.canvas);
        /** Each row runs from left to right. @type {Box[][]} */
        this.rows = [];
        /** The keyboard's place. @type {{ row: number, x: number } | null} */
        this.cursor = null;
        /** @type {Box | undefined} */
        this.hovered = undefined;
        panel.append(this.sheet);
        panel.addEventListener("scroll", () => {
            this.scrolled = panel.scrollTop;
            this.paint();
        });
        panel.addEventListener("keydown", (event) => this.press(event));
        panel.addEventListener("blur", hideTip);
        this.canvas.addEventListener("pointermove", (event) => this.hover(event));
        this.canvas.addEventListener("pointerleave", () => this.hover(null));
        panel.addEventListener("dblclick", (event) => this.under(event)?.zoom());
    }

    /** Reading an element's size makes the browser lay the page out, so it is done only here. */
    measure() {
        this.width = this.panel.clientWidth;
        this.height = this.panel.clientHeight;
        this.scrolled = this.panel.scrollTop;
    }

    /** @param {Box[]} boxes In any order. */
    show(boxes) {
        this.rows = [];
        for (const box of boxes) {
            while (this.rows.length <= box.row) this.rows.push([]);
            this.rows[box.row].push(box);
        }
        for (const row of this.rows) row.sort((one, other) => one.left - other.left);
        this.hovered = undefined;
        this.sheet.style.height = `${this.rows.length * rowHeight}px`;
        this.paint();
    }

    /** @param {{ row: number, x: number } | null} place */
    at(place) {
        if (!place) return undefined;
        return this.rows[place.row]?.find((box) => box.left <= place.x && place.x < box.right);
    }

    /** @param {MouseEvent} event */
    under(event) {
        const { left, top } = this.sheet.getBoundingClientRect();
        return this.at({ row: Math.floor((event.clientY - top) / rowHeight), x: event.clientX - left });
    }

    /** @param {PointerEvent | null} event */
    hover(event) {
        const box = event && !event.buttons ? this.under(event) : undefined;
        if (event && box) showTip(event.clientX, event.clientY, boxTip(this.store, box));
        else hideTip();
        if (box === this.hovered) return;
        this.hovered = box;
        this.paint();
    }

    /** @param {Box | undefined} box */
    choose(box) {
        this.cursor = box ? { row: box.row, x: (box.left + box.right) / 2 } : null;
        this.store.frame = box;
        this.store.set({ selected: box ? box.label : -1 });
        this.paint();
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const box = this.at(this.cursor);
        const go = (/** @type {(from: Box) => Box | undefined} */ step) => () => {
            const next = box ? step(box) ?? box : this.rows.find((row) => row.length > 0)?.[0];
            if (next) this.reveal(next);
        };
        const beside = (/** @type {number} */ by) =>
            go((from) => this.rows[from.row][this.rows[from.row].indexOf(from) + by]);
        const nearestBelow = (/** @type {Box} */ from) => {
            for (let row = from.row + 1; row < this.rows.length; row++) {
                const found = this.rows[row].find((it) => it.right > from.left && it.left < from.right);
                if (found) return found;
            }
            return undefined;
        };
        const nearestAbove = (/** @type {Box} */ from) => {
            for (let row = from.row - 1; row >= 0; row--) {
                const found = this.at({ row, x: (from.left + from.right) / 2 });
                if (found) return found;
            }
            return undefined;
        };
        onKey(event, {
            ArrowLeft: beside(-1),
            ArrowRight: beside(1),
            ArrowUp: go(nearestAbove),
            ArrowDown: go(nearestBelow),
            Enter() {
                hideTip();
                box?.zoom();
            },
        });
    }

    /** @param {number} top */
    scrollTo(top) {
        this.panel.scrollTop = top;
        this.scrolled = this.panel.scrollTop;
    }

    /** Scrolls to the widest wanted box, unless one that can be read is in sight.
     * @param {(label: number) => boolean} wanted */
    bringIntoSight(wanted) {
        const found = this.rows.flat().filter((box) => wanted(box.label));
        const widthOf = (/** @type {Box} */ box) => box.right - box.left;
        const isSeen = (/** @type {Box} */ { row }) =>
            row * rowHeight >= this.scrolled && (row + 1) * rowHeight <= this.scrolled + this.height;
        if (found.length === 0) return;
        const widest = found.reduce((most, box) => (widthOf(box) > widthOf(most) ? box : most));
        if (found.some((box) =>
            isSeen(box) && (box === widest || widthOf(box) >= 26 || box === this.at(this.cursor)))) return;
        this.scrollTo(widest.row * rowHeight - this.height / 2);
    }

    /** @param {Box} box */
    reveal(box) {
        const { panel } = this;
        const top = box.row * rowHeight;
        panel.scrollTop = clamp(panel.scrollTop, top + rowHeight - panel.clientHeight, top);
        this.choose(box);
        const sheet = this.sheet.getBoundingClientRect();
        showTip(sheet.left + box.left, sheet.top + top + rowHeight / 2, boxTip(this.store, box));
        part("spoken").textContent = part("tip").innerText;
    }

    paint() {
        const { palette, matches } = this.store;
        const pen = freshCanvas(this.canvas, this.width, this.height);
        pen.font = `12px ${palette.font}`;
        pen.translate(0, -Math.round(this.scrolled));
        const first = Math.max(0, Math.floor(this.scrolled / rowHeight));
        for (const row of this.rows.slice(first, first + Math.ceil(this.height / rowHeight) + 1))
            for (const box of row) this.paintBox(pen, box, !matches || matches[box.label] === 1);
        pen.globalAlpha = 1;
        const { selected } = this.store.state;
        const pointed = this.at(this.cursor);
        const outlined = selected < 0 || pointed?.label === selected
            ? [pointed] : this.rows.flat().filter((box) => box.label === selected);
        for (const box of new Set([this.hovered, ...outlined])) {
            if (!box) continue;
            const chosen = box.label === selected;
            if (!chosen && box !== this.hovered) continue;
            pen.strokeStyle = chosen ? palette.accent : palette.text;
            pen.lineWidth = chosen ? 2 : 1;
            pen.strokeRect(box.left + 0.5, box.row * rowHeight + 0.5,
                Math.max(1, box.right - box.left - 2), rowHeight - 2);
        }
        if (this.rows.length > 0) return;
        pen.fillStyle = palette.faint;
        pen.fillText("Nothing was recorded in this selection.", 16, 24);
    }

    /** @param {CanvasRenderingContext2D} pen @param {Box} box @param {boolean} found */
    paintBox(pen, box, found) {
        const { palette, profile } = this.store;
        const width = box.right - box.left;
        const top = box.row * rowHeight;
        pen.globalAlpha = box.faded || !found ? 0.5 : 1;
        pen.fillStyle = found ? box.color ?? palette.frame(box.label) : palette.muted;
        pen.fillRect(box.left, top, width > 3 ? width - 1 : width, rowHeight - 1);
        if (width < 26) return;

        const { name, brief } = profile.labels[box.label] ?? { name: box.title ?? "", brief: "" };
        let [x, room] = [box.left + 5, width - 9];
        pen.fillStyle = palette.text;
        for (const text of [name, brief]) {
            const full = pen.measureText(text).width;
            if (full > room) {
                if (text === name) pen.fillText(shorten(pen, text, room, full), x, top + rowHeight / 2);
                break;
            }
            pen.fillText(text, x, top + rowHeight / 2);
            x += full + 7;
            room -= full + 7;
            pen.globalAlpha *= 0.62;
        }
    }
}

/** @param {CanvasRenderingContext2D} pen @param {string} text @param {number} room
 * @param {number} full The width of all of it. */
function shorten(pen, text, room, full) {
    const letters = [...text];
    for (let kept = Math.floor((letters.length * room) / full); kept > 0; kept--) {
        const cut = `${letters.slice(0, kept).join("")}…`;
        if (pen.measureText(cut).width <= room) return cut;
    }
    return "";
}
