// measure.mjs PAGE: prints how long the page takes to open, and to follow a drag in each view.
// Each line is a name and milliseconds, up to the end of the frame that shows the result.
import { boxOf, launch, open, press } from "./harness.mjs";

/** @param {number[]} values @param {number} share */
function quantile(values, share) {
    return values.sort((one, other) => one - other)[Math.ceil(share * values.length) - 1];
}

const browser = await launch();
const openings = [];
for (let round = 0; round < 3; round++) {
    const { page } = await open(browser, process.argv[2]);
    openings.push(await page.evaluate(() => new Promise((done) =>
        requestAnimationFrame(() => setTimeout(() => done(performance.now()))))));
    await page.close();
}
console.log("open", quantile(openings, 0.5));

const { page, problems } = await open(browser, process.argv[2]);
const { x, y, width } = await boxOf(page, "#lanes canvas");
for (const [view, keys] of Object.entries({ graph: "1", inverted: "i", chart: "2", table: "3" })) {
    await press(page, "Escape", keys);
    await page.mouse.move(x + 0.01 * width, y + 10);
    await page.mouse.down();
    const [delays, ranges] = [/** @type {number[]} */ ([]), new Set()];
    for (let step = 1; step <= 20; step++) {
        const next = await page.evaluateHandle(() => ({
            delay: new Promise((done) => addEventListener("pointermove", ({ timeStamp }) =>
                requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp))),
            { once: true })),
        }));
        await page.mouse.move(x + (0.01 + 0.049 * step) * width, y + 10);
        delays.push(Number(await next.evaluate(({ delay }) => delay)));
        ranges.add(await page.locator("#range").textContent());
    }
    await page.mouse.up();
    if (ranges.size !== delays.length) problems.push(`the ${view} did not follow the drag`);
    console.log(view, quantile(delays, 0.95));
}
await browser.close();
if (problems.length > 0) throw new Error(problems.join("\n"));
