// What every reader gives back: self and total by function name.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";

/**
 * @typedef {Map<string, {self: number, total: number}>} Totals
 * @typedef {{name: string, total: number, children: Frame[]}} Frame
 * @typedef {{name: string, duration: number, text?: string}} Happening in nanoseconds
 * @typedef {object} Reading
 * @property {Totals} functions
 * @property {number} [undrawn] how much of the whole the format says it left out
 * @property {Happening[]} [pauses]
 * @property {Happening[]} [tasks]
 * @property {Happening[]} [marks]
 * @property {string[]} [counters]
 * @property {string[]} [arrows] the names of the tasks that arrows end at
 * @property {Map<string, number>} [tags] the value of each `key=text`
 */

export const modules = join(process.env.READERS ?? "", "node_modules");
export const require = createRequire(join(modules, "index.js"));

/** @param {string} program @param {string[]} options */
export function run(program, ...options) {
  return execFileSync(program, options, { encoding: "utf8", maxBuffer: 1 << 30 });
}

/** Undoes the escapes of the formats that cannot hold every character. @param {string} name */
export function plain(name) {
  return name.replace(/\\x([0-7][0-9a-f])|\\u([0-9a-f]{4})/g, (_, byte, unit) =>
    String.fromCharCode(parseInt(byte ?? unit, 16)),
  );
}

/** @param {Totals} totals @param {string} name @param {number} self @param {number} total */
export function add(totals, name, self, total) {
  const sum = totals.get(plain(name)) ?? { self: 0, total: 0 };
  if (total > 0 || self > 0) totals.set(plain(name), { self: sum.self + self, total: sum.total + total });
}

/** Counts a recursive function once. @param {Frame[]} roots */
export function totalsOf(roots) {
  /** @type {Totals} */
  const totals = new Map();
  /** @type {string[]} */
  const path = [];
  /** @param {Frame} frame */
  const visit = (frame) => {
    const below = frame.children.reduce((sum, child) => sum + child.total, 0);
    assert.ok(below <= frame.total, `the children of ${frame.name} exceed it`);
    add(totals, frame.name, frame.total - below, path.includes(frame.name) ? 0 : frame.total);
    path.push(frame.name);
    frame.children.forEach(visit);
    path.pop();
  };
  roots.forEach(visit);
  return totals;
}
