// The overview on top, and the range that is selected on it.
import { clamp, followDrag, freshCanvas, hideTip, make, onKey, part, showTip } from "./dom.js";
import { clickEvent } from "./events.js";
import { amount, instant } from "./format.js";
import { makeLanes, paintRuler } from "./lanes.js";

/** @import { Lane } from "./lanes.js" */
/** @import { Store } from "./store.js" */

const rulerHeight = 22;
/** More would not fit on a canvas. */
const maxLanes = 200;

export class Timeline {
    /** @param {Store} store */
    constructor(store) {
        this.store = store;
        this.area = part("lanes");
        this.canvas = make("canvas", "");
        /** @type {Lane[]} */
        this.lanes = [];
        this.area.prepend(this.canvas);
        this.area.addEventListener("pointerdown", (event) => this.drag(event));
        this.area.addEventListener("pointermove", (event) => this.hover(event));
        this.area.addEventListener("pointerleave", hideTip);
        this.area.addEventListener("keydown", (event) => this.press(event));
        part("zoom").addEventListener("click", () => store.set({ window: store.span }));
        part("clear").addEventListener("click", () => store.showAll());
        store.views.push((changed) => {
            if (changed("window", "context", "thread", "task", "side", "colors", "size")) this.paint();
            if (changed("window", "range", "event")) this.showRange();
        });
    }

    /** @param {MouseEvent} event */
    locate(event) {
        const { left, top, width } = this.canvas.getBoundingClientRect();
        const { from, to } = this.store.state.window;
        let y = event.clientY - top - rulerHeight;
        return {
            x: clamp(Math.floor(event.clientX - left), 0, width - 1),
            time: from + clamp((event.clientX - left) / width, 0, 1) * (to - from),
            pixel: (to - from) / width,
            lane: y < 0 ? undefined : this.lanes.find((lane) => (y -= lane.height) < 0),
        };
    }

    /** What a drag from here would take hold of. @param {MouseEvent} event */
    grip(event) {
        const { range, window } = this.store.state;
        const { time, pixel } = this.locate(event);
        if (!range || range.to - range.from >= window.to - window.from) return "new";
        if (Math.abs(time - range.to) < 4 * pixel) return "to";
        if (Math.abs(time - range.from) < 4 * pixel) return "from";
        return time > range.from && time < range.to ? "both" : "new";
    }

    /** @param {PointerEvent} event */
    hover(event) {
        if (event.buttons) return;
        const { lane, x } = this.locate(event);
        const content = lane?.describe(x) ?? [];
        this.area.dataset.grip = this.grip(event);
        if (content.length > 0) showTip(event.clientX, event.clientY, content);
        else hideTip();
    }

    /** @param {PointerEvent} down */
    drag(down) {
        if (down.button !== 0) return;
        const { store } = this;
        const { from, to } = store.span;
        const grip = this.grip(down);
        const start = this.locate(down);
        const anchor = grip === "from" ? to : grip === "to" ? from : start.time;
        followDrag(this.area, down, (event) => {
            const { time } = this.locate(event);
            if (grip === "both") store.select(from + time - start.time, to - from);
            else store.select(Math.min(anchor, time), Math.abs(time - anchor));
        }, (dragged) => {
            if (dragged) return;
            const picked = start.lane?.pick?.(start.x);
            if (picked) clickEvent(store, picked);
            else if (grip === "new") this.clear();
        });
    }

    /** Back to all that the timeline shows. */
    clear() {
        const { from, to } = this.store.state.window;
        this.store.select(from, to - from);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const { store } = this;
        const { from, to } = store.span;
        const move = (/** @type {number} */ way) => () => {
            const step = (way * (to - from)) / 5;
            if (!store.state.range) store.scale(0.2, way > 0 ? 0 : 1);
            else if (event.shiftKey) store.select(from, to - from + step);
            else store.select(from + step, to - from);
        };
        onKey(event, {
            ArrowLeft: move(-1),
            ArrowRight: move(1),
            Enter: () => store.set({ window: store.span }),
        });
    }

    paint() {
        const { palette, state } = this.store;
        const width = Math.max(1, this.area.clientWidth);
        const { lanes, leftOut } = makeLanes(this.store, width, maxLanes);
        this.lanes = lanes;
        const height = this.lanes.reduce((sum, lane) => sum + lane.height, rulerHeight);
        const pen = freshCanvas(this.canvas, width, height);
        paintRuler(pen, palette, state.window, width, height);
        pen.translate(0, rulerHeight);
        for (const lane of this.lanes) {
            pen.fillStyle = palette.line;
            pen.fillRect(0, 0, width, 1);
            lane.paint(pen);
            pen.globalAlpha = 1;
            pen.translate(0, lane.height);
        }
        part("lane-names").replaceChildren(...this.lanes.map((lane) => {
            const row = make("div", "", make("span", "", lane.name), make("small", "", lane.note));
            row.title = lane.name;
            row.style.height = `${lane.height}px`;
            return row;
        }), leftOut > 0 ? `${leftOut} more: choose a context` : "");
    }

    showRange() {
        const { range, window } = this.store.state;
        const { from, to } = this.store.span;
        const whole = window.to - window.from;
        const brush = part("brush");
        brush.hidden = to - from >= whole;
        brush.style.left = `${(100 * (from - window.from)) / whole}%`;
        brush.style.width = `${(100 * (to - from)) / whole}%`;
        const ends = [from, to].map((time) => instant(time, (to - from) / 100)).join(" – ");
        part("range").textContent = range ? `${ends} (${amount(to - from, "ns")})` : "";
        const picked = this.store.profile.happenings[this.store.state.event];
        part("pin").hidden = picked?.duration !== 0;
        part("pin").style.left = `${(100 * ((picked?.start ?? 0) - window.from)) / whole}%`;
        part("zoom").ariaDisabled = String(brush.hidden);
        part("clear").ariaDisabled = String(!range);
        part("drag-hint").hidden = range !== null;
    }
}
