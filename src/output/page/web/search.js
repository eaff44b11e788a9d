// Which functions a search finds: those that `--function` would, and any that holds the text.

/** @import { Label } from "./data.js" */

/** Whether `*` and `?` can stand for the rest of the text. @param {string} pattern @param {string} text */
function fitsPattern(pattern, text) {
    const [signs, letters] = [[...pattern], [...text]];
    let [sign, star, resumed] = [0, -1, 0];
    for (let at = 0; at < letters.length; ) {
        if (signs[sign] === "*") [star, resumed] = [sign++, at];
        else if (signs[sign] === "?" || signs[sign] === letters[at]) [sign, at] = [sign + 1, at + 1];
        else if (star < 0) return false;
        else [sign, at] = [star + 1, ++resumed];
    }
    return signs.slice(sign).every((rest) => rest === "*");
}

/** The label's place, with more and more of its path. @param {Label} label */
function longerPlaces({ place, path }) {
    const line = /(:\d+)*$/.exec(place)?.[0] ?? "";
    const folders = path.split("/");
    return path === "" ? [] : folders.map((_, first) => folders.slice(first).join("/") + line);
}

/** @param {Label[]} labels @param {string} wanted @returns {Uint8Array | null} */
export function findMatches(labels, wanted) {
    if (wanted === "") return null;
    const lower = wanted.toLowerCase();
    /** @type {(text: string) => boolean} */
    const fits = /[*?]/.test(wanted)
        ? (text) => fitsPattern(wanted, text) : (text) => text.toLowerCase().includes(lower);
    return Uint8Array.from(labels, (label) => {
        // A pattern such as `*test*` is about the name, not about the folders above the source.
        const places = [label.place, label.brief, ...(wanted.includes("/") ? longerPlaces(label) : [])];
        return Number(fits(label.text) || fits(label.name)
            || places.some((place) => place !== "" && (fits(place) || fits(`${label.name} (${place})`))));
    });
}
