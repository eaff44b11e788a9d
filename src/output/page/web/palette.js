// The colours that canvases use. Those with names are in page.css.
import { Kind } from "./data.js";

/** @import { Label } from "./data.js" */

// Orange and violet are kept for the collector and the compiler.
const fileHues = [245, 165, 205, 135, 265, 185, 285, 225, 150, 355];

/** @type {Map<string, string>} */
const knownColors = new Map();
const mixer = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

/** A canvas fills many small boxes faster with plain RGB. @param {string} color */
function asRgb(color) {
    if (mixer && !knownColors.has(color)) {
        mixer.fillStyle = color;
        mixer.fillRect(0, 0, 1, 1);
        knownColors.set(color, `rgb(${mixer.getImageData(0, 0, 1, 1).data.slice(0, 3).join()})`);
    }
    return knownColors.get(color) ?? color;
}

export class Palette {
    /** @param {Label[]} labels */
    constructor(labels) {
        const style = getComputedStyle(document.documentElement);
        const named = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
        this.labels = labels;
        /** If so, the functions without one are built in. */
        this.places = labels.some((label) => label.place !== "");
        this.dark = document.documentElement.dataset.theme === "dark";
        this.font = style.fontFamily;
        this.text = named("text");
        this.faint = named("faint");
        this.line = named("line");
        this.muted = named("muted");
        this.accent = named("accent");
        this.wait = named("wait");
        /** By Kind. */
        this.kinds = ["script", "gap", "gc", "compile", "native"].map(named);
        /** By Happened. */
        this.happenings = ["gc", "task", "compile", "mark", "more"].map(named);
        this.counter = named("counter");
        /** @type {string[]} */
        this.cache = [];
    }

    /** @param {number} strength From 0 to 1. @param {number} hue */
    shade(strength, hue) {
        strength = Math.round(strength * 25) / 25;
        const light = this.dark ? 0.38 + 0.17 * strength : 0.93 - 0.19 * strength;
        return asRgb(`oklch(${light} ${0.02 + (this.dark ? 0.115 : 0.13) * strength} ${hue})`);
    }

    /** The functions of one file share a hue. @param {number} index */
    frame(index) {
        if (index < 0) return this.muted;
        return (this.cache[index] ??= this.choose(this.labels[index]));
    }

    /** @param {Label} label */
    choose({ kind, name, place }) {
        const hash = (/** @type {string} */ text) =>
            [...text].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 1000003, 7);
        if (kind === Kind.gap) return this.muted;
        if (kind === Kind.gc) return this.shade(0.8, 58);
        if (kind === Kind.compile) return this.shade(0.6, 310);
        if (kind === Kind.native || (place === "" && this.places))
            return this.shade(0.12 + (hash(name) % 4) / 25, 85);
        const file = place.replace(/(:\d+)+$/, "") || name;
        return this.shade(0.3 + (hash(name) % 5) / 22, fileHues[hash(file) % fileHues.length]);
    }

    /** Red grew and blue shrank. @param {number} before @param {number} after */
    change(before, after) {
        if (before === after) return this.muted;
        const strength = Math.sqrt(Math.abs(after - before) / Math.max(before, after));
        return this.shade(strength, after > before ? 25 : 250);
    }
}
