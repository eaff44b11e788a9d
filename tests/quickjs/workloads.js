// workloads.js short|long: acorn and marked on small inputs, for tracers that trap each call.
// `long` then keeps acorn busy, for those that sample.
import * as os from "os";
import * as std from "std";
import { parse } from "/usr/share/nodejs/acorn/dist/acorn.mjs";

std.loadScript("/usr/share/javascript/marked/marked.umd.js");
const source = std.loadFile("calls.js");

function rest(milliseconds) { os.sleep(milliseconds); }

async function both() {
    await os.sleepAsync(1);
    const tree = parse(source, { ecmaVersion: 2020, sourceType: "module" });
    print(tree.type, globalThis.marked.parse("# Title", { headerIds: false }).trim());
    std.gc();
    rest(1100);
}

function spin() {
    for (const end = Date.now() + 500; Date.now() < end; )
        parse(source, { ecmaVersion: 2020, sourceType: "module" });
}

await both();
if (scriptArgs[1] == "long") os.setTimeout(spin, 0);
