// What the page's tests and its benchmark share. The shell names the packages in VMTAP_NODE_MODULES.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

/** @import { Browser, Page } from "playwright-core" */

export function launch() {
    /** @type {import("playwright-core")} */
    const { chromium } = createRequire(`${process.env.VMTAP_NODE_MODULES}/`)("playwright-core");
    // Chromium refuses to run as root with its sandbox.
    const chromiumSandbox = process.getuid?.() !== 0;
    return chromium.launch({ executablePath: process.env.CHROMIUM, chromiumSandbox, timeout: 120000 });
}

/** @param {string[]} words */
export function vmtap(...words) {
    return execFileSync("vmtap", words, { encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" });
}

/** Opens a page at a laptop's size, with no network. `problems` gathers its errors and requests.
 * @param {Browser} browser @param {string} file
 * @param {import("playwright-core").BrowserContextOptions} options @param {string} hash */
export async function open(browser, file, options = {}, hash = "") {
    const url = pathToFileURL(resolve(file)).href;
    const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, offline: true, ...options });
    /** @type {string[]} */
    const problems = [];
    page.setDefaultTimeout(60000);
    page.on("pageerror", (error) => problems.push(String(error.stack)));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("dialog", (dialog) => problems.push(`a script ran: ${dialog.message()}`) && dialog.dismiss());
    page.on("request", (request) => request.url() === url || problems.push(request.url()));
    await page.goto(url + hash);
    await page.waitForSelector("body[data-ready], body[data-failed]", { state: "attached" });
    return { page, problems };
}

/** Waits until what was asked for is drawn. @param {Page} page */
export function settle(page) {
    return page.evaluate(() => new Promise((done) =>
        requestAnimationFrame(() => requestAnimationFrame(done))));
}

/** @param {Page} page @param {string[]} keys */
export async function press(page, ...keys) {
    for (const key of keys) {
        await page.keyboard.press(key);
        await settle(page);
    }
}

/** @param {Page} page @param {string} selector */
export async function boxOf(page, selector) {
    const box = await page.locator(selector).boundingBox();
    if (!box) throw new Error(`${selector} is not shown`);
    return box;
}

/** Drags across the timeline. @param {Page} page @param {number} from A fraction. @param {number} to */
export async function drag(page, from, to) {
    const { x, y, width } = await boxOf(page, "#lanes canvas");
    await page.mouse.move(x + from * width, y + 10);
    await page.mouse.down();
    await page.mouse.move(x + to * width, y + 10, { steps: 2 });
    await page.mouse.up();
    await settle(page);
}
