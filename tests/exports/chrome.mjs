// The trace engine of Chrome's Performance panel.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { modules, totalsOf } from "./totals.mjs";

const frameCategories = ["function", "gap", "gc", "compile", "native"];

/** @param {number} microseconds */
const nanoseconds = (microseconds) => Math.round(microseconds * 1000);

/** @param {any} node @returns {import("./totals.mjs").Frame} */
function frameOf(node) {
  return { name: node.entry.name, total: nanoseconds(node.entry.dur), children: node.children.map(frameOf) };
}

/** @param {string} file @returns {Promise<import("./totals.mjs").Reading>} */
export async function chrome(file) {
  const engine = join(modules, "@paulirish/trace_engine");
  await import(join(engine, "analyze-trace.mjs")); // supplies the DOM types that the engine needs
  const { TraceModel } = await import(join(engine, "models/trace/trace.js"));
  /** @type {any[]} */
  const events = JSON.parse(readFileSync(file, "utf8")).traceEvents;
  const model = TraceModel.Model.createWithAllHandlers();
  await model.parse(events);
  const { Renderer, Flows } = model.parsedTrace().data;

  // The engine leaves out, silently, a slice that does not nest.
  for (const event of events.filter(({ ph }) => ph === "X"))
    assert.ok(Renderer.entryToNode.has(event), `does not nest: ${JSON.stringify(event)}`);

  const threads = [...Renderer.processes.values()].flatMap(({ threads }) => [...threads.values()]);
  const roots = threads.flatMap((thread) => [...thread.tree.roots]);
  /** @param {string} category */
  const inCategory = (category) =>
    threads
      .flatMap((thread) => thread.entries)
      .filter(({ cat, args }) => cat === category && !("task" in args))
      .map(({ name, dur, args }) => ({ name, duration: nanoseconds(dur ?? 0), text: args.text }));
  return {
    functions: totalsOf(roots.filter(({ entry }) => frameCategories.includes(entry.cat)).map(frameOf)),
    pauses: inCategory("pause"),
    tasks: inCategory("task"),
    marks: inCategory("mark"),
    // The engine has no use for counters, so these come from the file.
    counters: events.filter(({ ph }) => ph === "C").map(({ name }) => name),
    arrows: Flows.flows.map((/** @type {any[]} */ [from, to]) => {
      assert.equal(from.args.task, to.name);
      return to.name;
    }),
  };
}
