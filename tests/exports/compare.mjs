// compare.mjs READER VALUE EXPORT RECORDING...: requires READER to find in EXPORT what
// `vmtap report` finds in the recordings.
import assert from "node:assert/strict";
import { flamegraph, speedscope, svg } from "./browser.mjs";
import { chrome } from "./chrome.mjs";
import { firefox } from "./firefox.mjs";
import { pprof } from "./pprof.mjs";
import { add, plain, run } from "./totals.mjs";

/** @typedef {import("./totals.mjs").Reading} Reading */

/** @type {Record<string, (file: string, value: string) => Reading | Promise<Reading>>} */
const readers = { chrome, firefox, flamegraph, pprof, speedscope, svg };
/** @type {Record<string, string>} */
const keys = { time: "time_ns", calls: "calls", bytes: "bytes", live: "live_bytes" };

const [reader, value, file, ...recordings] = process.argv.slice(2);
/** @param {string[]} options @returns {any} */
const report = (...options) => JSON.parse(run("vmtap", "report", "--json", ...options, ...recordings));
/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((all, one) => all + one, 0);

/** @param {Reading} reading @param {any} expected */
function compareFunctions({ functions, undrawn = 0 }, expected) {
  /** @type {import("./totals.mjs").Totals} */
  const wanted = new Map();
  for (const { name, self, total } of expected.functions) {
    const shown = reader === "flamegraph" ? name.replaceAll("<", "(").replaceAll(">", ")") : name;
    add(wanted, shown, self[keys[value]], total[keys[value]]);
  }
  assert.ok(wanted.size > 0, "the report is empty");
  if (undrawn === 0) return assert.deepEqual(functions, wanted);
  for (const name of functions.keys()) assert.ok(wanted.has(name), `${name} is not in the report`);
  for (const [name, { total }] of wanted) {
    const missing = total - (functions.get(name)?.total ?? 0);
    assert.ok(missing >= 0 && missing <= undrawn, `${name} lacks ${missing}`);
  }
}

/** @param {Reading} reading */
function compareEvents({ pauses = [], tasks = [], marks = [], counters, arrows }) {
  const gc = report("--gc").pauses;
  assert.deepEqual([pauses.length, sum(pauses.map((one) => one.duration))], [gc.count, gc.total_ns]);

  /** @type {{names: any[], tasks: any[]}} */
  const ran = report("--slower", "0", "--limit", "0");
  assert.deepEqual(
    tasks.map(({ name }) => name).sort(),
    ran.names.flatMap(({ name, count }) => Array(count).fill(name)).sort(),
  );
  const lengths = new Set(tasks.map(({ name, duration }) => `${name} ${duration}`));
  for (const { name, duration_ns } of ran.tasks) assert.ok(lengths.has(`${name} ${duration_ns}`), name);
  // The programs schedule every task that they run.
  if (arrows) assert.deepEqual(arrows.sort(), tasks.map(({ name }) => name).sort());

  /** @param {{name: string, text?: string}[]} list */
  const lines = (list) => list.map(({ name, text }) => `${name}: ${text}`).sort();
  assert.deepEqual(lines(marks), lines(report("--marks").marks));
  const named = report("--counters").counters.map((/** @type {any} */ counter) => counter.name);
  assert.deepEqual(new Set(counters), new Set(named));
}

/** @param {Map<string, number>} tags @param {number} whole */
function compareTags(tags, whole) {
  /** @param {string} key */
  const withKey = (key) => [...tags].filter(([tag]) => tag.startsWith(`${key}=`));
  assert.equal(sum(withKey("context").map(([, amount]) => amount)), whole);
  if (value !== "calls") return;
  // A task that only holds another has no calls of its own, and so no label.
  const tasks = report("--tasks").names.map((/** @type {any} */ task) => `task=${plain(task.name)}`);
  assert.deepEqual(withKey("task").map(([tag]) => tag).filter((tag) => !tasks.includes(tag)), []);
  assert.equal(withKey("task").length > 0, tasks.length > 0);
}

const reading = await readers[reader](file, value);
const expected = report("--value", value);
compareFunctions(reading, expected);
if (reading.pauses && value === "time") compareEvents(reading);
if (reading.tags) compareTags(reading.tags, expected.total[keys[value]]);
console.log(`# ${reader} agrees on the ${value} of ${reading.functions.size} functions in ${file}`);
