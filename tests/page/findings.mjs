// Keeping a view, source lines, and figures under each filter. The scratch folder has lines.rec.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { boxOf, drag, open, press, settle, vmtap } from "./harness.mjs";
import { browser, click, colorAt, compose, finish, ms, pageTest, reported, row, running, story, table,
    text, tipAt } from "./user.mjs";

/** @import { Page } from "playwright-core" */

/** @param {number} count @param {(index: number) => string} line */
const times = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");

/** @param {Page} page @param {string} range */
async function typeRange(page, range) {
    await page.fill("#typed", range);
    await press(page, "Enter");
}

/** Chooses the option whose text holds `part`. @param {Page} page @param {string} id @param {string} part */
async function choose(page, id, part) {
    await page.selectOption(id,
        await page.locator(`${id} option`, { hasText: part }).first().getAttribute("value"));
    await settle(page);
}

/** How far down the timeline's canvas a lane's middle is. @param {Page} page @param {string} name */
async function laneAt(page, name) {
    const [lane, canvas] = [await boxOf(page, `#lane-names div[title='${name}']`),
        await boxOf(page, "#lanes canvas")];
    return Math.round(lane.y - canvas.y + lane.height / 2);
}

/** @param {Page} page @param {string} name @param {number} across */
async function clickLane(page, name, across) {
    const { x, y, width } = await boxOf(page, "#lanes canvas");
    await page.mouse.click(x + across * width, y + await laneAt(page, name));
    await settle(page);
}

/** All that a user would see of the view, but for the frame under the cursor. @param {Page} page */
async function sight(page) {
    // A button with nothing left to do stays in sight while it has the focus.
    await page.locator("button:focus").evaluateAll((all) => all.forEach((button) => button.blur()));
    await page.mouse.move(0, 0);
    await settle(page);
    return {
        texts: await Promise.all(["#selection", "#details", "#found", "#table"].map(async (id) =>
            (await page.locator(id).isVisible() ? (await text(page, id)).replace(/ THIS FRAME.*/, "") : ""))),
        pressed: await page.locator("[aria-pressed=true]").allInnerTexts(),
        fields: await page.locator("select, #search").evaluateAll((all) =>
            all.map((field) => /** @type {HTMLInputElement} */ (field).value)),
        top: await page.locator("#graph").isVisible() ? await tipAt(page, "#graph", 0.9, row(3)) : "",
    };
}

// One second in two coroutines, with a short pause, two tasks and three marks.
const busy = () => [compose("busy.rec", `process tick
    context 1 lua
    thread 1
    stack main idle
    sample 100ms
    mark start "first of all"
    task-schedule 1 request
    task-begin 1 request
    stack main a b c d e f g guilty
    gc-begin 0 step 9
    pass 30us
    gc-end 0 step 5
    stack main innocent
    sample 199970us
    task-schedule 2 query
    task-begin 2 query
    stack main database
    sample 200ms 150ms
    task-end 2 query
    task-end 1 request
    mark twin one
    mark twin other
    counter depth 42 0
    thread 2
    stack main worker
    ${times(5, () => "gc-begin 0 full 9\nsample 2ms\ngc-end 0 full 5\nsample 98ms")}`)];

pageTest("reload, Back, Forward and a link restore the whole view", busy, async (page) => {
    const { x, y, width } = await boxOf(page, "#graph canvas");
    const steps = [
        () => drag(page, 0.05, 0.8),
        () => click(page, "Zoom in"),
        () => page.mouse.click(x + 0.1 * width, y + row(2)),
        () => click(page, "Inverted"),
        () => click(page, "CPU"),
        () => choose(page, "#task", "request"),
        () => choose(page, "#thread", "thread 1"),
        () => page.locator("#search").pressSequentially("data", { delay: 40 }),
        () => click(page, "Functions"),
        () => click(page, "Total"),
    ];
    const seen = [await sight(page)];
    for (const step of steps) {
        await step();
        seen.push(await sight(page));
    }
    const { page: linked } = await open(browser, "page.html", {}, new URL(page.url()).hash);
    assert.deepEqual(await sight(linked), seen.at(-1));
    await linked.close();
    await page.reload();
    await page.waitForSelector("body[data-ready]", { state: "attached" });
    for (let at = steps.length; at > 0; at--) {
        assert.deepEqual(await sight(page), seen[at], `step ${at}`);
        await page.goBack();
    }
    assert.deepEqual(await sight(page), seen[0]);
    await page.goForward();
    assert.deepEqual(await sight(page), seen[1]);
});

pageTest("a zoom is in the address, and an address that makes no sense is ignored", story, async (page) => {
    await press(page, "1", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter");
    await page.reload();
    await page.waitForSelector("body[data-ready]", { state: "attached" });
    assert.match(await tipAt(page, "#graph", 0.1, row(2)), /^parse /);
    const nonsense = "#view=x&range=9-1&zoom=99.x&function=-7&event=3&context=9&sort=8&value=";
    await page.goto(page.url().split("#")[0] + nonsense);
    assert.deepEqual(await table(page), reported("time_ns", "story.rec"));
});

pageTest("a copy that the browser saved opens", story, async (page) => {
    const before = await table(page);
    writeFileSync("saved.html", await page.content());
    const { page: saved, problems } = await open(browser, "saved.html");
    assert.deepEqual([await table(saved), problems], [before, []]);
    assert.equal(await text(saved, "#views"), "Flame graph Flame chart Functions");
    await saved.close();
});

pageTest("a range can be typed, and live bytes in it equal the report's", story, async (page) => {
    await click(page, "Live bytes");
    for (const [from, to] of [["100ms", "600ms"], ["600ms", "0.9s"]]) {
        await typeRange(page, `${from}-${to}`);
        assert.deepEqual(await table(page),
            reported("live_bytes", `--from=${from}`, `--to=${to}`, "story.rec"));
    }
    await drag(page, 0, 0.5);
    assert.deepEqual(await table(page), {});
    await typeRange(page, "200 - 300 ms");
    assert.equal(await text(page, "#range"), "200 ms – 300 ms (100 ms)");
    for (const wrong of ["soon", "5-6", "3s-4s"]) {
        await typeRange(page, wrong);
        assert.ok(await page.locator("#typed:invalid").isVisible(), wrong);
    }
    assert.equal(await text(page, "#range"), "200 ms – 300 ms (100 ms)");
});

pageTest("keys step through pauses, tasks and marks, and the panel tells all of each", busy, async (page) => {
    await press(page, "p");
    assert.match(await text(page, "#details"), /GC pause: step .* 30.0 µs .*guilty g f e d c b a main/);
    await press(page, "p", "p", "P");
    assert.match(await text(page, "#details"), /GC pause: full At 500.000 ms/);
    await press(page, "Escape", "k", "k");
    assert.match(await text(page, "#details"),
        /query At 300.000 ms Duration 200 ms Scheduled by request .* innocent main/);
    await press(page, "Escape", "m", "m");
    assert.match(await text(page, "#details"), /MARKS CLOSE BY twin one 500.000 ms twin other/);
    await press(page, "Escape");
    assert.match(await text(page, "#details"), /MARKS start first of all .*COUNTERS depth 42/);
    await press(page, "2", "ArrowDown", "ArrowDown");
    assert.match(await text(page, "#details"), /THIS FRAME Start 0 Sampled for about 100 ms/);
});

pageTest("a click on two marks selects the time between", busy, async (page) => {
    assert.match(await tipAt(page, "#lanes", 0.5, await laneAt(page, "Marks")), /twin .*Also here: twin/);
    await clickLane(page, "Marks", 0.5);
    await clickLane(page, "Marks", 0.1);
    assert.equal(await text(page, "#range"), "100 ms – 500 ms (400 ms)");
});

pageTest("a pause shorter than the interval shows the stack that triggered it", busy, async (page) => {
    await clickLane(page, "GC pauses", 0.1);
    const shown = await table(page);
    assert.deepEqual([shown["[gc]"], shown.guilty, shown.innocent], [[30e3, 30e3], [0, 30e3], undefined]);
    await click(page, "Flame chart");
    assert.match(await tipAt(page, "#chart", 0.5, row(8)), /^guilty /);
    await typeRange(page, "200ms-200.1ms");
    assert.match(await text(page, "#thinned"), /may lie around the range/);
});

pageTest("a thread and a task have their own time, pauses and tasks", busy, async (page) => {
    await choose(page, "#thread", "thread 1");
    assert.match(await text(page, "#details"), /Pauses 1 · 30.0 µs .* Tasks 2 /);
    await choose(page, "#thread", "thread 2");
    assert.match(await text(page, "#details"), /Pauses 5 · 10.0 ms/);
    assert.doesNotMatch(await text(page, "#details") + await text(page, "#lane-names"), /Tasks/);
    await choose(page, "#thread", "All threads");
    for (const [task, value, key] of [["request", "Time", "time_ns"], ["query", "CPU", "cpu_ns"]]) {
        await choose(page, "#task", task);
        await click(page, value);
        assert.deepEqual(await table(page), reported(key, "--task", task, "busy.rec"));
    }
    assert.doesNotMatch(await text(page, "#details"), /Pauses/);
});

pageTest("the heaviest of very many threads and tasks are listed first, by name", () => [compose("crowd.rec",
    `process tick\ncontext 1 lua\n${times(2700, (at) => `thread ${at + 1}\ntask-begin ${at + 1} job${at}
        stack main "work${at} (w.lua:1)" string.rep\nsample ${at === 2650 ? "90ms" : "1ms"}\ntask-end ${at
            + 1} job${at}`)}`)],
async (page) => {
    const [threads, tasks] = await Promise.all(["#thread", "#task"].map((id) =>
        page.locator(`${id} option`).allTextContents()));
    assert.deepEqual(threads.slice(1, 3),
        ["700 ms · 700 lighter threads", "90.0 ms · work2650 · thread 2651"]);
    assert.deepEqual([tasks[1], tasks.at(-1)],
        ["90.0 ms · job2650", "700 lighter ones: use vmtap view --task"]);
    assert.match(await text(page, "#details"), /^Time 2.79 s/);
    await choose(page, "#thread", "work2650");
    assert.deepEqual(await table(page), reported("time_ns", "--thread", "2651", "crowd.rec"));
});

const plain = () => compose("plain.rec", "process tick\ncontext 1 lua\nstack main\nsample 5ms");
const traced = () => compose("traced.rec", "process trace\ncontext 1 lua\ncall main\npass 5ms\nreturn");

pageTest("a diff refuses a value that one side lacks", () =>
    ["--diff", ...story(), traced()], async (page) => {
    assert.equal(await text(page, "#metrics"), "Time");
    const warnings = await text(page, "#warnings");
    for (const refusal of [/Bytes cannot be compared: traced.rec has no/, /Calls .*: story.rec has no/,
        /CPU .*: traced.rec/])
        assert.match(warnings, refusal);
    for (const [value, ...files] of [["bytes", "story.rec", plain()], ["bytes", "plain.rec", "story.rec"],
        ["calls", "plain.rec", "traced.rec"]])
        assert.throws(() =>
            vmtap("view", "--no-open", "--diff", "--value", value, ...files), /plain.rec has no/);
});

pageTest("every caller and callee is listed, recursive ones too", () => [compose("callers.rec",
    `process tick\ncontext 1 lua\n${times(77, (at) => `stack main caller${at} even\nsample 1ms`)}
    stack main even odd even odd even leaf\nsample 100ms`)], async (page) => {
    await page.locator("#details button", { hasText: "even" }).click();
    await click(page, "29 more");
    const shown = await text(page, "#details");
    assert.equal(shown.match(/caller\d+ 1.00 ms/g)?.length, 77);
    assert.match(shown, /CALLED BY main 100 ms odd 100 ms .*CALLS odd 100 ms leaf 100 ms/);
});

pageTest("each worker has lanes with its name, which end with it", () => [compose("workers.rec",
    `process tick\n${[["early", "300ms"], ["late", "1s"]].map(([name, length], at) => `at 0
        context ${at + 1} ${name}\nstack main\ncounter "heap bytes" 4096 ${at + 1}\ntask-begin ${at
            + 1} serve\nsample ${length}
        task-end ${at + 1} serve\ncontext-free`).join("\n")}`)], async (page) => {
    assert.match(await tipAt(page, "#lanes", 0.1, await laneAt(page, "Tasks · early")),
        /^serve .* 300 ms Context early/);
    assert.match(await tipAt(page, "#lanes", 0.1, await laneAt(page, "Tasks · late")),
        /^serve .* Context late/);
    const early = await laneAt(page, "heap bytes · early");
    assert.match(await tipAt(page, "#lanes", 0.2, early), /^heap bytes · early Value 4.00 KiB/);
    assert.notEqual((await colorAt(page, "#lanes", 0.23, early))[3], 0);
    assert.deepEqual([await tipAt(page, "#lanes", 0.43, early),
        (await colorAt(page, "#lanes", 0.43, early))[3]], ["", 0]);
    assert.match(await tipAt(page, "#lanes", 0.9, await laneAt(page, "heap bytes · late")), /4.00 KiB/);
});

const haystack = () => [compose("haystack.rec", `process tick
    context 1 lua
    stack main ${"hay ".repeat(90)}
    sample 10s
    stack main ${"straw ".repeat(70)}"needle (db.lua:7)@@0:/app/store/db.lua"
    sample 1ms
    ${times(200, (at) => `stack main other${at}\nsample 2ms`)}`)];

/** The names down the middle of the graph, as it is scrolled. @param {Page} page */
async function inSight(page) {
    const { height } = await boxOf(page, "#graph");
    const names = [];
    for (let down = 10; down < height; down += 20)
        names.push((await tipAt(page, "#graph", 0.02, down)).split(" ")[0]);
    return names;
}

pageTest("the graph goes to what is searched for or picked, and patterns are --function's", haystack,
    async (page) => {
    assert.ok(!(await inSight(page)).includes("needle"));
    await page.fill("#search", "n??d*");
    await settle(page);
    assert.ok((await inSight(page)).includes("needle"));
    for (const pattern of ["n??d*", "db.lua:7", "store/db.lua:*", "*r1?"]) {
        await page.fill("#search", pattern);
        const kept = Object.keys(reported("time_ns", "--function", pattern, "haystack.rec"));
        assert.deepEqual(Object.keys(await table(page)).sort(),
            kept.filter((name) => !/main|straw/.test(name)).sort());
    }
    await page.fill("#search", "*store*");
    await settle(page);
    assert.equal(await text(page, "#found"), "no match");
    await page.fill("#search", "");
    await table(page);
    await page.locator("tbody tr", { hasText: "needle" }).click();
    await click(page, "Flame graph");
    assert.ok((await inSight(page)).includes("needle"));
});

pageTest("a theme keeps the scroll position, inverting resets it, and buttons keep the focus", haystack,
    async (page) => {
    const scrolled = (/** @type {string} */ id) => page.locator(id).evaluate((panel) => panel.scrollTop);
    const focused = () => page.evaluate(() => document.activeElement?.textContent);
    for (const [key, id] of [["3", "#table"], ["1", "#graph"]]) {
        await press(page, key);
        await page.locator(id).evaluate((panel) => panel.scrollTo(0, 500));
        await press(page, "d");
        assert.equal(await scrolled(id), 500);
    }
    await press(page, "i");
    assert.equal(await scrolled("#graph"), 0);
    await drag(page, 0.2, 0.4);
    for (const name of ["Zoom in", "Show all", "Inverted"]) {
        await click(page, name);
        assert.equal(await focused(), name);
    }
    await page.locator("#details button", { hasText: "other0" }).focus();
    await press(page, "d");
    assert.match(await focused() ?? "", /^other0/);
});

pageTest("the filter that made a page is in sight, and so is the panel at 700 pixels",
    () => ["--function", "wa*", "--from", "0.1s", ...story()], async (page) => {
        await page.setViewportSize({ width: 700, height: 700 });
        await settle(page);
        await settle(page);
        assert.equal(await text(page, "#made-with"), "Only --function wa* --from 0.100000s");
        const { x, y, width, height } = await boxOf(page, "#details");
        assert.ok(x >= 0 && x + width <= 700 && height > 100 && y + height <= 700);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 700);
    });

pageTest("a recording keeps its timeline beside folded stacks", () => {
    writeFileSync("other.folded", "main;folded 9000\n");
    return ["--unit", "1ms", "other.folded", ...busy()];
}, async (page) => {
    assert.deepEqual(await table(page), reported("time_ns", "--unit", "1ms", "other.folded", "busy.rec"));
    await click(page, "longest 2.00 ms");
    assert.deepEqual(await table(page), { main: [0, 2 * ms], worker: [2 * ms, 2 * ms] });
    assert.match(await text(page, "#details"), /GC pause: full/);
    assert.match(await text(page, "#thinned"), /Folded stacks have no times/);
});

/** The source view's lines that have time: number, self, total and text. @param {Page} page */
function listed(page) {
    return page.locator("#source tbody tr:has([title])").evaluateAll((rows) => rows.map(({ children }) => [
        Number(children[2].textContent.replace("?", "0")), Number(children[0].getAttribute("title")),
        Number(children[1].getAttribute("title")),
            children[3].textContent.replace("(no line is known)", "")]));
}

pageTest("the source has each line's time in the range, as the report does", () =>
    ["--source", "lines.rec"], async (page) => {
    assert.ok(await page.locator("#holds-source").isVisible());
    await click(page, "Source");
    const end = JSON.parse(vmtap("report", "--json", "lines.rec")).end_ns;
    for (const [name, from] of [["heavy", 0], ["recurse", 0], ["heavy", Math.round(end / 2)]]) {
        await page.fill("#search", String(name));
        await typeRange(page, `${from}ns-`);
        /** @type {{ line: number, self_ns: number, total_ns: number, text: string }[]} */
        const lines = JSON.parse(vmtap("report", "--json", `--lines=${name}`, `--from=${from}ns`,
            "lines.rec")).functions[0].lines;
        assert.deepEqual(await listed(page), lines.map((it) => [it.line, it.self_ns, it.total_ns, it.text]));
    }
    assert.match(await text(page, "#source"), /local function heavy.*<b>stays text<\/b>/);
});

pageTest("a page holds source text only when asked", () => ["lines.rec"], async (page) => {
    await press(page, "4");
    assert.ok(await page.locator("#holds-source").isHidden());
    assert.ok((await listed(page)).length > 2 && (await listed(page)).every(([, , , code]) => code === ""));
    assert.match(await text(page, "#source"), /holds no source text/);
    assert.throws(() => vmtap("view", "--no-open", "--source", ...story()), /record with --lines/);
});

running.push(test("view takes every value that its help offers", () => {
    const values = /--value VALUE +(.*);/.exec(vmtap("view", "--help"))?.[1].split(", ") ?? [];
    assert.equal(values.length, 6);
    for (const value of values)
        vmtap("view", "--no-open", "--value", value, value === "calls" ? traced() : story()[0]);
}));

await finish();
