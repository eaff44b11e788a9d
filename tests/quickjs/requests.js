// Requests that overlap, each a task of vmtap.run that goes on after what it awaits.
import * as os from "os";
import * as vmtap from "vmtap";

function start(name, route) {
    return vmtap.run(vmtap.schedule(name), route);
}

function early() {}
function late() {}
function parse() {}
function other() {}
function afterwards() {}

async function query() {
    await os.sleepAsync(30);
    parse();
}

start("route", async () => {
    early();
    await start("query", query);
    late();
    os.sleepAsync(1).then(afterwards);
});
start("second", async () => {
    await os.sleepAsync(1);
    other();
});
start("timer", () => new Promise((resolve) => os.setTimeout(resolve, 20)));
start("failing", async () => {
    await null;
    throw Error("thrown");
}).catch(other);
start("dropped", () => new Promise(() => {}));
start("plain", other);
