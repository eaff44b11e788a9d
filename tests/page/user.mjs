// How the tests make a page, use it and read it. They run in a scratch folder.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { boxOf, launch, open, settle, vmtap } from "./harness.mjs";

/** @import { Page } from "playwright-core" */

export const browser = await launch();
/** @type {Promise<void>[]} */
export const running = [];

/** @param {string} file @param {string} description In the language of tests/reports/compose.c. */
export function compose(file, description) {
    execFileSync(`${process.env.VMTAP_BUILD}/out/tests/compose`, [file], { input: description });
    return file;
}

/** @param {string} name @param {() => string[]} input The words for `vmtap view`.
 * @param {(page: Page) => Promise<void>} use */
export function pageTest(name, input, use) {
    running.push(test(name, async () => {
        vmtap("view", "--no-open", "-o", "page.html", ...input());
        const { page, problems } = await open(browser, "page.html");
        try {
            assert.deepEqual(problems, []);
            await use(page);
            assert.deepEqual(problems, []);
        } finally {
            await page.close();
        }
    }));
}

/** @param {Page} page @param {string} name */
export async function click(page, name) {
    await page.getByRole("button", { name, exact: true }).click();
    await settle(page);
}

/** The whole function table, in its order: each name with its exact numbers. @param {Page} page */
export async function table(page) {
    await click(page, "Functions");
    for (let last = -1, count = 0; count !== last; count = await page.locator("tbody tr").count()) {
        last = count;
        await page.locator("#table").evaluate((panel) => panel.scrollTo(0, panel.scrollHeight));
        await settle(page);
    }
    return Object.fromEntries(await page.locator("tbody tr").evaluateAll((rows) => rows.map((row) => {
        const titles = Array.from(row.querySelectorAll("[title]"), (cell) => cell.getAttribute("title"));
        return [titles.pop(), titles.map(Number)];
    })));
}

/** Self and total by function, as `vmtap report` has them.
 * @param {string} key @param {string[]} words */
export function reported(key, ...words) {
    /** @type {{ name: string, self: Record<string, number>, total: Record<string, number> }[]} */
    const functions = JSON.parse(vmtap("report", "--json", ...words)).functions;
    const found = functions.filter(({ total }) => total[key] > 0);
    assert.ok(found.length > 0);
    return Object.fromEntries(found.map(({ name, self, total }) => [name, [self[key], total[key]]]));
}

/** @param {Page} page @param {string} id */
export async function text(page, id) {
    return (await page.locator(id).innerText()).replace(/\s+/g, " ").trim();
}

/** The tooltip at a point of a canvas, or "". @param {Page} page @param {string} id
 * @param {number} across A fraction. @param {number} down In pixels. */
export async function tipAt(page, id, across, down) {
    const { x, y, width } = await boxOf(page, `${id} canvas`);
    await page.mouse.move(x + across * width, y + down);
    return await page.locator("#tip").isVisible() ? text(page, "#tip") : "";
}

/** The colour at a point of a canvas. @param {Page} page @param {string} id
 * @param {number} across A fraction. @param {number} down In pixels. */
export function colorAt(page, id, across, down) {
    return page.locator(`${id} canvas`).evaluate((/** @type {HTMLCanvasElement} */ canvas, [x, y]) =>
        [...canvas.getContext("2d")?.getImageData(x * canvas.width, y, 1, 1).data ?? []], [across, down]);
}

export const row = (/** @type {number} */ index) => 20 * index + 10;
export const ms = 1e6;

// One second: parse for 200 ms, run for 700 (walk calls itself), then parse for 100.
export const story = () => [compose("story.rec", `process tick alloc=1
    context 1 lua
    stack main parse
    alloc 64 100 string 100
    sample 200ms
    stack main run walk walk
    sample 400ms
    stack main run
    alloc 128 7 table 7
    free 64
    sample 300ms 100ms
    stack main parse
    sample 100ms`)];

export async function finish() {
    await Promise.all(running);
    await browser.close();
}
