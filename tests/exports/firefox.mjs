// The Firefox Profiler's own importer and call tree, through its command.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { add, modules, run } from "./totals.mjs";

/** @param {string[]} options */
const cli = (...options) => run(process.execPath, join(modules, ".bin/profiler-cli"), ...options, "--session", "export");
/** @param {string[]} options @returns {any} */
const ask = (...options) => JSON.parse(cli(...options, "--json"));

/** @param {string} value @returns {import("./totals.mjs").Reading} */
function read(value) {
  const functions = new Map();
  /** @type {any[]} */
  const markers = [];
  const strategy = value === "bytes" ? "js-allocations" : "timing";
  const scale = value === "bytes" ? 1 : 1e6;
  for (const { threadHandle } of ask("thread", "list").threads) {
    const thread = ["--thread", threadHandle, "--limit", "0"];
    const { availableStrategies } = ask("thread", "info", "--thread", threadHandle);
    const rows = availableStrategies.includes(strategy)
      ? ask("thread", "functions", ...thread, "--strategy", strategy).functions
      : [];
    for (const row of rows)
      add(functions, row.name, Math.round(row.selfSamples * scale), Math.round(row.totalSamples * scale));
    markers.push(...ask("thread", "markers", "--list", ...thread).flatMarkers);
  }
  /** @param {string} type */
  const ofType = (type) =>
    markers
      .filter((marker) => marker.markerType === type)
      .map((marker) => ({
        name: marker.name,
        duration: Math.round((marker.duration ?? 0) * 1e6),
        text: marker.fields?.find((/** @type {any} */ field) => field.key === "text")?.value ?? "",
      }));
  return {
    functions,
    pauses: ofType("Pause"),
    tasks: ofType("Task"),
    marks: ofType("Mark"),
    counters: ask("counter", "list").counters.map((/** @type {any} */ counter) => counter.name),
  };
}

/** `load` gives its server half a second to start, which a busy machine misses. @param {string} file */
function load(file) {
  const deadline = Date.now() + 120000;
  for (let step = ["load", file]; ; step = ["status"]) {
    try {
      return cli(...step);
    } catch (error) {
      const starting = step[0] === "status" || /did not become ready/.test(String(error));
      if (!starting || Date.now() > deadline) throw error;
    }
  }
}

/** @param {string} file @param {string} value */
export function firefox(file, value) {
  // The folder holds a socket, whose path must be short.
  const session = mkdtempSync("/tmp/vmtap-firefox.");
  process.env.PROFILER_CLI_SESSION_DIR = session;
  process.env.PROFILER_CLI_NO_SYMBOLICATE = "1";
  process.env.PROFILER_CLI_LOAD_TIMEOUT_MS = "120000";
  try {
    load(file);
    return read(value);
  } finally {
    cli("stop");
    rmSync(session, { recursive: true });
  }
}
