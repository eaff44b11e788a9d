// Makes, resizes and drops a block of each kind, with a collection after each step.
import * as std from "std";

function makeStrings() { return Array.from({ length: 50 }, (_, n) => "€é".repeat(n * 200) + n); }

const steps = [
    makeStrings,
    () => "x".repeat(9000) + "y".repeat(9000) + [1, 2].join() + Symbol("s").description,
    () => { const list = []; for (let n = 0; n < 100; n++) list.push(n); list[1e6] = 1; },
    () => (function () { "use strict"; return arguments; })(1, 2, 3),
    () => { const wide = {}; for (let n = 0; n < 100; n++) wide["k" + n] = n; for (const k in wide) delete wide[k]; },
    () => 7n ** 500n - 7n ** 500n + 3n ** 300n,
    () => new Uint8Array(1000).buffer.slice(1),
    () => { const cycle = { weak: new WeakMap() }; cycle.weak.set(cycle, cycle); cycle.self = cycle; },
    () => { const held = { run: (function* () { yield held; })() }; held.run.next(); },
    () => ["x".repeat(1e6), {}],
    () => new WeakRef({}),
    () => eval("(function again() { return again; })")(),
];
for (const step of steps) {
    step();
    std.gc();
}
