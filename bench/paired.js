// As paired.lua, for acorn at 10 kHz: prints each round's sampled time over the plain.
import * as os from "os";
import * as std from "std";
import * as vmtap from "vmtap";
import { parse } from "/usr/share/nodejs/acorn/dist/acorn.mjs";

const source = std.loadFile("/usr/share/nodejs/acorn-numeric-separator/dist/acorn-numeric-separator.mjs");

function milliseconds(round, sampled) {
    std.gc();
    if (sampled) vmtap.start({ path: `rounds/${round}.rec`, interval: "10kHz" });
    const start = os.now();
    parse(source, { ecmaVersion: 2020, sourceType: "module" });
    const took = os.now() - start;
    if (sampled) vmtap.stop();
    return took;
}

const ratios = [];
for (let round = 0; round < 401; round++) {
    const first = milliseconds(round, round % 2), second = milliseconds(round, 1 - (round % 2));
    ratios.push(round % 2 ? first / second : second / first);
}
print(ratios.join("\n"));
