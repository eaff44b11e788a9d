// Uses all of the module "vmtap", well and badly, and leaves module.rec.
import * as os from "os";
import * as vmtap from "vmtap";

function equal(actual, expected) {
    if (actual !== expected) throw Error(`expected ${expected}, got ${actual}`);
}

function refuses(action, pattern) {
    try {
        action();
    } catch (error) {
        if (pattern.test(error.message)) return;
        throw error;
    }
    throw Error(`${action} did not throw`);
}

function before() {}
function during() {}
function paused() {}

refuses(() => vmtap.stop(), /no recording is running/);
refuses(() => vmtap.start("fast"), /must be an object/);
refuses(() => vmtap.start({ speed: 1 }), /no option "speed"/);
refuses(() => vmtap.start({ interval: "soon" }), /"soon" is not a value for interval/);
refuses(() => vmtap.start({ path: "a\0b" }), /no NUL/);
refuses(() => vmtap.start({ path: "missing/module.rec" }), /No such file/);
refuses(() => vmtap.mark(), /name must be a string/);
refuses(() => vmtap.cancel(12345), /no task is waiting/);
refuses(() => vmtap.counter("misused").add("1"), /takes a number/);
for (const number of [1.5, NaN, Infinity, 2 ** 63, 2n ** 63n, -(2n ** 63n) - 1n]) {
    refuses(() => vmtap.counter("misused").add(number), /whole number/);
    refuses(() => vmtap.counter("misused").reset(number), /whole number/);
    refuses(() => vmtap.run(number, during), /whole number/);
}
for (const number of [0.5, NaN, -1, 1e30]) refuses(() => vmtap.start({ buffer: number }), /not a value/);
refuses(() => vmtap.start({ interval: ["1ms"] }), /must be a string/);
refuses(() => vmtap.cancel("1"), /takes a number/);

before();
vmtap.start({ path: "module.rec", trace: true, alloc: false, buffer: "1M" });
refuses(() => vmtap.start(), /already running/);
during();
vmtap.pause();
paused();
vmtap.resume();
vmtap.mark("checkpoint", "half way");

const served = vmtap.counter("served");
served.reset(40);
served.add();
vmtap.counter("served").add(1n);
equal(served.value(), 42);
const gone = vmtap.counter("gone");
gone.remove();
refuses(() => gone.add(1), /removed/);
equal(vmtap.counter("gone").value(), 0);

const sum = vmtap.schedule("sum");
equal(vmtap.run(sum, (a, b) => (os.sleep(1), a + b), 2, 3), 5);
refuses(() => vmtap.run(sum, during), /no task is waiting/);
refuses(() => vmtap.run(vmtap.schedule("failing"), () => JSON.parse("{")), /./);
vmtap.cancel(vmtap.schedule("dropped"));

vmtap.dump();
vmtap.stop();
