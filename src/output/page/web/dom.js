// Elements, canvases and the tooltip. Text from a profile reaches the page only as text nodes.

/** @template {Element} T @param {string} id @param {new () => T} type */
export function byId(id, type) {
    const found = document.getElementById(id);
    if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
    return found;
}

/** @param {string} id */
export function part(id) {
    return byId(id, HTMLElement);
}

/** @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {string} className @param {(Node | string)[]} children */
export function make(tag, className, ...children) {
    const element = document.createElement(tag);
    if (className) element.className = className;
    element.append(...children);
    return element;
}

/** @param {[string, string][]} pairs */
export function facts(pairs) {
    return make("dl", "facts",
        ...pairs.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]));
}

/** Sizes and clears a canvas, to be drawn on in CSS pixels.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
export function freshCanvas(canvas, width, height) {
    const pen = canvas.getContext("2d");
    if (!pen) throw new Error("this browser has no canvas");
    const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) {
        Object.assign(canvas, { width: across, height: down });
        Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    }
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width, height);
    pen.textBaseline = "middle";
    return pen;
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
    return Math.max(low, Math.min(high, value));
}

/** @param {number} x @param {number} y @param {Node[]} content */
export function showTip(x, y, content) {
    const tip = part("tip");
    tip.replaceChildren(...content);
    tip.hidden = false;
    const left = clamp(x + 12, 4, innerWidth - tip.offsetWidth - 4);
    const below = y + 16 + tip.offsetHeight < innerHeight;
    tip.style.translate = `${left}px ${below ? y + 16 : Math.max(4, y - 28 - tip.offsetHeight)}px`;
}

export function hideTip() {
    part("tip").hidden = true;
}

/** Follows the pointer until it is let go. `end` learns whether that was a drag or a click.
 * @param {HTMLElement} element @param {PointerEvent} down
 * @param {(event: PointerEvent) => void} move @param {(dragged: boolean) => void} end */
export function followDrag(element, down, move, end) {
    const stop = new AbortController();
    const { signal } = stop;
    let dragged = false;
    element.setPointerCapture(down.pointerId);
    element.addEventListener("pointermove", (event) => {
        dragged ||= Math.abs(event.clientX - down.clientX) > 2;
        if (!dragged) return;
        hideTip();
        move(event);
    }, { signal });
    element.addEventListener("pointercancel", () => stop.abort(), { signal });
    element.addEventListener("pointerup", () => {
        stop.abort();
        end(dragged);
    }, { signal });
}

/** Runs the action of the key that was pressed, if it has one.
 * @param {KeyboardEvent} event @param {Record<string, (() => void) | undefined>} actions */
export function onKey(event, actions) {
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    event.preventDefault();
    action();
}
