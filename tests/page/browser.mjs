// Uses the page as a person would, in Chromium. It runs in a scratch folder that has luacheck.rec.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { boxOf, drag, open, press, settle, vmtap } from "./harness.mjs";
import { browser, click, colorAt, compose, finish, ms, pageTest, reported, row, running, story, table,
    text, tipAt } from "./user.mjs";

pageTest("names and totals of a real recording equal the report's", () => ["luacheck.rec"], async (page) => {
    const values = { Time: "time_ns", Calls: "calls", Bytes: "bytes", "Live bytes": "live_bytes" };
    const { total } = JSON.parse(vmtap("report", "--json", "luacheck.rec"));
    for (const [name, key] of Object.entries(values)) {
        if (key === "live_bytes" && total[key] === 0) continue; // Lua frees all as it closes
        await click(page, name);
        assert.deepEqual(await table(page), reported(key, "luacheck.rec"), name);
    }
});

pageTest("totals stay exact in a thinned page; those of a range are close, and called estimates",
    () => [compose("big.rec", "process trace alloc=1\ncontext 1 lua\nsynthetic 1500000")], async (page) => {
        assert.ok(await page.locator("#thinned").isHidden());
        assert.deepEqual(await table(page), reported("time_ns", "big.rec"));
        await click(page, "Calls");
        assert.deepEqual(await table(page), reported("calls", "big.rec"));
        await drag(page, 0.25, 0.75);
        assert.match(await text(page, "#thinned"), /^Estimated/);
        const end = JSON.parse(vmtap("report", "--json", "big.rec")).end_ns;
        for (const [value, key] of [["Calls", "calls"], ["Time", "time_ns"]]) {
            await click(page, value);
            const shown = await table(page);
            const exact = reported(key, `--from=${end / 4}ns`, `--to=${end * 0.75}ns`, "big.rec");
            for (const name of Object.keys(shown).slice(0, 5))
                assert.ok(Math.abs(shown[name][1] / exact[name][1] - 1) < 0.1, `${value} of ${name}`);
        }
    });

pageTest("each value has its own table, and recursion counts once", story, async (page) => {
    assert.deepEqual(await table(page), {
        walk: [400 * ms, 400 * ms], parse: [300 * ms, 300 * ms], run: [300 * ms, 700 * ms],
        main: [0, 1000 * ms],
    });
    await click(page, "CPU");
    assert.deepEqual((await table(page)).run, [200 * ms, 600 * ms]);
    await click(page, "Bytes");
    assert.deepEqual(await table(page), { parse: [100, 100], run: [7, 7], main: [0, 107] });
    await click(page, "Live bytes");
    assert.deepEqual(await table(page), { run: [7, 7], main: [0, 7] });
});

pageTest("the table sorts by any column, either way", story, async (page) => {
    await click(page, "Functions");
    await page.locator("th").nth(1).click();
    assert.deepEqual(Object.keys(await table(page)), ["main", "run", "walk", "parse"]);
    await page.locator("th").nth(1).click();
    assert.deepEqual(Object.keys(await table(page)), ["parse", "walk", "run", "main"]);
    await page.locator("th").nth(2).click();
    assert.deepEqual(Object.keys(await table(page)), ["main", "parse", "run", "walk"]);
});

pageTest("a drag filters the graph, the chart and the table", story, async (page) => {
    await drag(page, 0.125, 0.5);
    assert.equal(await text(page, "#range"), "125 ms – 500 ms (375 ms)");
    assert.match(await tipAt(page, "#graph", 0.1, row(2)), /^run Total 300 ms \(80.0%\)/);
    await click(page, "Flame chart");
    assert.match(await tipAt(page, "#chart", 0.1, row(1)), /^parse /);
    assert.match(await tipAt(page, "#chart", 0.3, row(3)), /^walk /);
    assert.deepEqual(await table(page), reported("time_ns", "--from=125ms", "--to=500ms", "story.rec"));
    await click(page, "Show all");
    assert.deepEqual((await table(page)).main, [0, 1000 * ms]);
});

pageTest("the chart keeps the order of time, where the graph merges", story, async (page) => {
    assert.match(await tipAt(page, "#graph", 0.9, row(2)), /^parse Total 300 ms/);
    await click(page, "Flame chart");
    assert.equal(await tipAt(page, "#chart", 0.1, row(1)),
        "parse Start 0 Sampled for about 200 ms "
        + "Samples with this stack are joined. They may be of one call or of many.");
    assert.match(await tipAt(page, "#chart", 0.5, row(1)), /^run Start 200 ms Sampled for about 700 ms/);
    assert.match(await tipAt(page, "#chart", 0.95, row(1)), /^parse Start 900 ms Sampled for about 100 ms/);
    assert.equal(await tipAt(page, "#chart", 0.7, row(2)), "");
    assert.equal((await boxOf(page, "#chart canvas")).height, (await boxOf(page, "#chart")).height);
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -100);
    await page.waitForFunction(() => document.getElementById("range")?.textContent);
    assert.match(await text(page, "#range"), /\(670 ms\)$/);
});

pageTest("the graph zooms, inverts and searches", story, async (page) => {
    const { x, y, width } = await boxOf(page, "#graph canvas");
    await page.mouse.dblclick(x + 0.9 * width, y + row(2));
    await settle(page);
    assert.match(await tipAt(page, "#graph", 0.1, row(2)), /^parse /);
    await click(page, "Reset zoom");
    await click(page, "Inverted");
    const callers = [];
    for (let index = 1; index <= 4; index++) callers.push(await tipAt(page, "#graph", 0.1, row(index)));
    assert.deepEqual(callers, ["walk", "walk", "run", "main"].map((name) => `${name} Time 400 ms (40.0%)`));
    const plain = await colorAt(page, "#graph", 0.65, row(1));
    await page.fill("#search", "WAL");
    await settle(page);
    assert.equal(await text(page, "#found"), "40.0%");
    assert.notDeepEqual(await colorAt(page, "#graph", 0.65, row(1)), plain);
    assert.deepEqual(Object.keys(await table(page)), ["walk"]);
});

pageTest("the keyboard alone does the same", story, async (page) => {
    await press(page, "1", "ArrowDown", "ArrowDown", "ArrowDown");
    assert.match(await text(page, "#details"), /run Self 300 ms.* Total 700 ms.* main 700 ms.* walk 400 ms/);
    await press(page, "ArrowRight", "Enter");
    assert.match(await text(page, "#spoken"), /^parse/);
    assert.ok(await page.locator("#unzoom").isVisible());
    await press(page, "Escape", "Escape", "t", "ArrowRight", "ArrowRight");
    assert.equal(await text(page, "#range"), "40 ms – 240 ms (200 ms)");
    await press(page, "-", "Shift+ArrowRight", "3", "ArrowDown");
    assert.match(await text(page, "#details"), /walk Self 280 ms \(58.3%\)/);
    await press(page, "/", "r", "u", "Enter", "v");
    assert.equal(await text(page, "#metrics [aria-pressed=true]"), "CPU");
    assert.deepEqual(Object.keys(await table(page)), ["run"]);
    await press(page, "?");
    assert.ok(await page.locator("#help").isVisible());
});

pageTest("a pause of 1 ms in ten minutes is seen, and a click selects it", () => [compose("long.rec",
    `process tick
    context 1 lua
    stack main guilty
    sample 300s
    gc-begin 0 full 9
    stack main guilty [gc]
    sample 1ms
    gc-end 0 full 5
    stack main
    sample 300s`)], async (page) => {
    const lane = await boxOf(page, "#lane-names div[title='GC pauses']");
    const canvas = await boxOf(page, "#lanes canvas");
    const down = Math.round(lane.y - canvas.y + lane.height / 2);
    const [red, , blue, alpha] = await colorAt(page, "#lanes", 0.5, down);
    assert.ok(alpha === 255 && red > blue + 100);
    assert.equal((await colorAt(page, "#lanes", 0.51, down))[3], 0);
    assert.match(await tipAt(page, "#lanes", 0.501, down), /GC pause: full .* 1.00 ms guilty main/);
    await page.mouse.click(canvas.x + 0.501 * canvas.width, canvas.y + down);
    assert.deepEqual((await table(page))["[gc]"], [ms, ms]);
});

pageTest("the worst of very many pauses, and a counter's spike, outlive merging", () => {
    const lines = Array.from({ length: 120000 }, (_, index) => {
        const odd = index === 60001;
        return `gc-begin 0 step 9\nsample ${odd ? "90us" : "10us"}\ngc-end 0 step 9
            counter depth ${odd ? 777 : 1} 0\nsample 1ms`;
    });
    return [compose("many.rec", `process tick\ncontext 1 lua\nstack main\n${lines.join("\n")}`)];
}, async (page) => {
    assert.match(await text(page, "#lane-names"), /GC pauses max 90.0 µs depth max 777/);
    assert.match(await text(page, "#details"), /Pauses 120,000 · 1.20 s · longest 90.0 µs/);
});

pageTest("it switches between contexts and threads", () => [
    compose("one.rec", `process tick pid=1
        context 1 page
        thread 16
        stack main
        sample 3ms
        thread 32
        stack main generator
        sample 2ms`),
    compose("two.rec", "process tick pid=2\ncontext 1 worker\nstack crunch\nsample 7ms"),
], async (page) => {
    assert.deepEqual(await table(page), reported("time_ns", "one.rec", "two.rec"));
    await page.selectOption("#thread", "7.00 ms · OS thread 2");
    assert.deepEqual(await table(page), { crunch: [7 * ms, 7 * ms] });
    await page.selectOption("#context", "page, pid 1");
    assert.deepEqual(await table(page), { main: [3 * ms, 5 * ms], generator: [2 * ms, 2 * ms] });
    await page.selectOption("#thread", "2.00 ms · generator · thread 32");
    assert.deepEqual(await table(page), { main: [0, 2 * ms], generator: [2 * ms, 2 * ms] });
});

pageTest("a diff shows what grew, shrank, or is within noise", () => {
    const side = (/** @type {string} */ file, /** @type {Record<string, number>} */ samples) =>
        compose(file, `process tick\ncontext 1 lua\n${Object.entries(samples).map(([name, count]) =>
            `stack main "${name}"\n${"sample 1ms\n".repeat(count)}`).join("")}`);
    return ["--diff", side("before.rec", { grew: 100, shrank: 400, steady: 295, gone: 50, "f (a:1)": 1 }),
        side("after.rec", { grew: 500, shrank: 200, steady: 300, "f (a:9)": 1 })];
}, async (page) => {
    const [grew, steady, shrank] = await Promise.all(
        [0.45, 0.75, 0.98].map((across) => colorAt(page, "#graph", across, row(2))));
    assert.ok(grew[0] > grew[2] + 50 && shrank[2] > shrank[0] + 50 && Math.abs(steady[0] - steady[2]) < 15);
    assert.equal(await tipAt(page, "#graph", 0.75, row(2)),
        "steady Before 295 ms After 300 ms Change +5.00 ms (within noise)");
    await click(page, "Before");
    assert.match(await tipAt(page, "#graph", 0.98, row(2)), /^gone /);
    const rows = await table(page);
    assert.deepEqual(rows.grew, [400 * ms, 100 * ms, 500 * ms, 400 * ms]);
    assert.deepEqual([rows["f (a:1)"], rows["f (a:9)"]], [undefined, [0, ms, ms, 0]]);
    assert.deepEqual(rows.gone, [-50 * ms, 50 * ms, 0, -50 * ms]);
});

const hostile = [
    ["a;b", "a;b"], ["line\\x0abreak", "line\\x0abreak"], ["\\x22q'", "\"q'"], ["\\x1b[31m", "\\x1b[31m"],
    ["</script><img src=x onerror=alert(1)>", "</script><img src=x onerror=alert(1)>"], ["🔥", "🔥"],
    ["<!--", "<!--"], ["bad\\xff", "bad\\xff"], ["bad\\xfe", "bad\\xfe"], ["ends 12", "ends 12"],
    ["__proto__ (&amp;:1)", "__proto__ (&amp;:1)"],
];
const markup = hostile[4][0];

pageTest("every name is one frame, and stays text", () => [compose("<i>odd.rec",
    `process tick "command=${markup}"\ncontext 1 "${markup}"\nmark "${markup}" "${markup}"
    counter "${markup}" -5 0\n${hostile.map(([name]) => `stack "${name}"\nsample 1ms`).join("\n")}`)],
async (page) => {
    assert.ok((await tipAt(page, "#lanes", 0.001, 22 + 44 + 9)).startsWith(`${markup} ${markup}`));
    assert.deepEqual(await table(page), Object.fromEntries(hostile.map(([, shown]) => [shown, [ms, ms]])));
    assert.equal(await page.title(), "<i>odd.rec · vmtap");
    assert.ok((await text(page, "#lane-names")).includes(markup));
    assert.equal(await page.locator("img, h1 i").count(), 0);
});

pageTest("equal times, spans of no length and overlapping phases load", () => [compose("equal.rec",
    `process trace
    context 1 lua
    call parent
    call nothing
    return
    call child
    gc-begin 0 full 9
    phase-begin 1 mark 0 0
    phase-begin 2 mark 0 0
    pass 4ms
    phase-end 1 mark 0 0
    phase-end 2 mark 0 0
    gc-end 0 full 5
    return
    return`)], async (page) => {
    assert.match(await text(page, "#details"), /Pauses 1 · 4.00 ms/);
    await click(page, "Flame chart");
    assert.match(await tipAt(page, "#chart", 0.5, row(1)), /^child .* 4.00 ms$/);
    await click(page, "Calls");
    assert.deepEqual(await table(page), { parent: [1, 3], nothing: [1, 1], child: [1, 1] });
});

pageTest("the deepest stack can be scrolled to", () => [compose("deep.rec",
    `process tick\ncontext 1 lua\nstack ${"again ".repeat(4095)}leaf\nsample 1ms`)], async (page) => {
    await page.locator("#graph").evaluate((panel) => panel.scrollTo(0, panel.scrollHeight));
    await settle(page);
    const { height } = await boxOf(page, "#graph");
    assert.match(await tipAt(page, "#graph", 0.5, height - 10), /^leaf /);
});

pageTest("folded stacks have no timeline and no unit", () => {
    writeFileSync("stacks.folded", "\ufeffmain;a 1500\r\n\r\nmain;b\t4\r\n");
    return ["stacks.folded"];
}, async (page) => {
    assert.ok(await page.locator("#timeline").isHidden());
    assert.equal(await text(page, "#views"), "Flame graph Functions");
    assert.match(await text(page, "#details"), /^Count 1,504/);
    assert.deepEqual(await table(page), { a: [1500, 1500], b: [4, 4], main: [0, 1504] });
});

pageTest("losses are shown", () => [compose("lossy.rec",
    "process tick\ncontext 1 lua\nstack main\nsample 1ms\nlose 9\nstack main\nsample 1ms\nunfinished")],
async (page) => assert.match(await text(page, "#warnings"), /lossy.rec is incomplete: .*lacks its end/));

pageTest("time that was not sampled, and the recorder's notes, are shown", () => [compose("late.rec", `
    process tick
    context 1 lua
    stack main
    sample 3ms
    stack "[not sampled]"
    sample 1ms
    note "no <b>room"`)], async (page) => {
    assert.match(await text(page, "#warnings"), /25.*% of the time is \[not sampled\].* no <b>room/);
});

const namesakes = () => compose("namesakes.rec", `process tick
    context 1 lua
    stack "run (util.lua:2)@@9:/app/db/util.lua"
    sample 2ms
    task-begin 1 route
    sample 3ms 1ms
    stack "run (util.lua:2)@@9:/app/http/util.lua"
    sample 4ms 3ms
    task-end 1 route`);

pageTest("one task's CPU time opens first, and namesakes stay apart",
    () => ["--task", "route", "--value", "cpu", namesakes()], async (page) => {
        assert.deepEqual(await table(page),
            { "run (db/util.lua:2)": [2 * ms, 2 * ms], "run (http/util.lua:2)": [ms, ms] });
    });

pageTest("a recording with nothing in it opens", () => [compose("empty.rec", "process tick")],
    async (page) => {
        await press(page, "2", "+", "i", "1", "ArrowDown", "3", "ArrowDown");
        assert.deepEqual(await table(page), {});
    });

pageTest("it follows the system's theme, and fits a small laptop", story, async (page) => {
    const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const [light] = await colorAt(page, "#graph", 0.5, row(0));
    assert.equal(await ground(), "rgb(255, 255, 255)");
    await page.emulateMedia({ colorScheme: "dark" });
    await page.setViewportSize({ width: 1024, height: 600 });
    await settle(page);
    await settle(page);
    assert.equal(await ground(), "rgb(21, 23, 28)");
    assert.ok((await colorAt(page, "#graph", 0.5, row(0)))[0] < light - 100);
    assert.deepEqual(await page.evaluate(() =>
        [document.documentElement.scrollWidth, document.documentElement.scrollHeight]), [1024, 600]);
    assert.equal((await boxOf(page, "#lanes canvas")).width, (await boxOf(page, "#lanes")).width);
    await press(page, "d");
    assert.equal(await ground(), "rgb(255, 255, 255)");
});

running.push(test("a damaged page says so", async () => {
    const whole = vmtap("export", "--format", "html", ...story());
    writeFileSync("damaged.html", whole.replace(/(octet-stream">\n.{40}).{40}/, "$1"));
    assert.notEqual(readFileSync("damaged.html", "utf8"), whole);
    const { page } = await open(browser, "damaged.html");
    assert.match(await text(page, "#loading"), /cannot be shown/);
    await page.close();
}));

await finish();
