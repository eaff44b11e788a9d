// Go's pprof.
import assert from "node:assert/strict";
import { add, plain, run } from "./totals.mjs";

/** @type {Record<string, [string, string]>} */
const measures = {
  time: ["wall", "ns"],
  calls: ["calls", "count"],
  bytes: ["alloc_space", "B"],
  live: ["inuse_space", "B"],
};

/** @param {string} file @param {string} value @returns {import("./totals.mjs").Reading} */
export function pprof(file, value) {
  const [measure, unit] = measures[value];
  /** @param {string[]} options */
  const ask = (...options) =>
    run(process.env.PPROF ?? "pprof", ...options, `-sample_index=${measure}`, `-unit=${unit}`, file);

  const functions = new Map();
  for (const line of ask("-top", "-nodecount=0", "-nodefraction=0").split("\n")) {
    const row = /^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)$/s.exec(line);
    if (row) add(functions, row[3], Number(row[1]), Number(row[2]));
  }
  const tags = new Map();
  let key = "";
  for (const line of ask("-tags").split("\n")) {
    key = /^ *(\w+) *: Total /.exec(line)?.[1] ?? key;
    const row = /^ *([\d.]+)\w* \( *\S+%\): (.*)$/s.exec(line);
    if (row) tags.set(`${key}=${plain(row[2])}`, Number(row[1]));
  }
  assert.ok(tags.size > 0, "pprof shows no labels");
  return { functions, tags };
}
