// The readers that need Chromium: SVG itself, flamegraph.pl's output, and speedscope.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { modules, require, run, totalsOf } from "./totals.mjs";

/**
 * @typedef {import("./totals.mjs").Frame} Frame
 * @typedef {import("./totals.mjs").Reading} Reading
 * @typedef {Frame & {x: number, y: number, width: number}} Box
 */

/** @template T @param {string} address @param {(page: any) => Promise<T>} use */
async function withPage(address, use) {
  const browser = await require("playwright-core").chromium.launch({
    executablePath: process.env.CHROMIUM,
  });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(120000);
    await page.goto(address);
    return await use(page);
  } finally {
    await browser.close();
  }
}

/** Each box stands on the one beneath its middle. @param {Box[]} boxes */
function stack(boxes) {
  const rows = [...new Set(boxes.map(({ y }) => y))].sort((first, second) => second - first);
  let beneath = boxes.filter(({ y }) => y === rows[0]);
  assert.equal(beneath.length, 1);
  const [all] = beneath;
  for (const row of rows.slice(1)) {
    const above = boxes.filter(({ y }) => y === row);
    for (const box of above) {
      const middle = box.x + box.width / 2;
      const parent = beneath.find(({ x, width }) => x <= middle && middle <= x + width + 1e-3);
      assert.ok(parent, `${box.name} stands on nothing`);
      parent.children.push(box);
    }
    beneath = above;
  }
  return all;
}

/** @param {string} file */
function drawing(file) {
  return withPage(pathToFileURL(file).href, (page) =>
    page.evaluate(() => ({
      errors: document.querySelectorAll("parsererror").length,
      scripts: document.querySelectorAll("script").length,
      undrawn: Number(document.documentElement.getAttribute("data-narrow")),
      boxes: [...document.querySelectorAll("g > title")].map((title) => {
        const group = /** @type {Element} */ (title.parentElement);
        /** @param {string} key */
        const side = (key) => Number(group.querySelector("rect")?.getAttribute(key));
        const text = group.querySelector("text");
        return {
          title: title.textContent,
          total: Number(group.getAttribute("data-value")),
          written: text?.getComputedTextLength() ?? 0,
          x: side("x"),
          y: side("y"),
          width: side("width"),
        };
      }),
    })),
  );
}

/** @param {string} file @returns {Promise<Reading>} */
export async function svg(file) {
  const { errors, scripts, undrawn, boxes } = await drawing(file);
  assert.deepEqual({ errors, scripts }, { errors: 0, scripts: 0 });
  // A wide box is drawn half a pixel short, to leave a gap.
  const whole = boxes[0].width + 0.5;
  for (const box of boxes) {
    Object.assign(box, { name: box.title.split("\n")[0], children: [] });
    assert.ok(box.written <= box.width, `the text of ${box.name} overflows`);
    const exact = (whole * box.total) / boxes[0].total;
    assert.ok(Math.abs(box.width - exact) < 1, `${box.name} has the wrong width`);
    box.width = Math.max(box.width, exact);
  }
  return { functions: totalsOf(stack(boxes).children), undrawn };
}

/** @param {string} file @returns {Promise<Reading>} */
export async function flamegraph(file) {
  // It rounds to a tenth of a pixel, so the picture must be wide to show which box is on which.
  const options = ["--minwidth", "0", "--width", "100000000000", file];
  writeFileSync("flamegraph.svg", run("perl", process.env.FLAMEGRAPH ?? "", ...options));
  const { errors, boxes } = await drawing("flamegraph.svg");
  assert.equal(errors, 0);
  for (const box of boxes) {
    const [, name, total] = /^(.*) \(([\d,]+) samples, \S+%\)$/s.exec(box.title) ?? [];
    Object.assign(box, { name, total: Number(total.replaceAll(",", "")), children: [] });
  }
  return { functions: totalsOf(stack(boxes).children) };
}

/** Has speedscope import the file and save what it understood. @param {string} file */
export async function speedscope(file) {
  const loader = resolve("speedscope.js");
  const content = readFileSync(file).toString("base64");
  writeFileSync(loader, `speedscope.loadFileFromBase64(${JSON.stringify(file)}, "${content}")`);
  const home = pathToFileURL(join(modules, "speedscope/dist/release/index.html"));
  const saved = await withPage(`${home.href}#localProfilePath=${loader}`, async (page) => {
    const download = page.waitForEvent("download");
    await page.getByText("Export", { exact: false }).click();
    return JSON.parse(readFileSync(await (await download).path(), "utf8"));
  });
  /** @type {Frame} */
  const all = { name: "", total: 0, children: [] };
  for (const { events } of saved.profiles) {
    const open = [all];
    for (const { type, frame, at } of events) {
      if (type === "O") {
        const child = { name: saved.shared.frames[frame].name, total: -at, children: [] };
        open[open.length - 1].children.push(child);
        open.push(child);
      } else {
        /** @type {Frame} */ (open.pop()).total += at;
      }
    }
  }
  return { functions: totalsOf(all.children) };
}
