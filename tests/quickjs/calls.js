// Every way into and out of a frame. calls.folded holds the calls of each stack.
import * as os from "os";

function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
function leaf() {}

function fall(depth) { if (depth == 0) throw depth; fall(depth - 1); }
function catcher() {
    try { fall(2); } catch { leaf(); }
    try { [1].forEach(function callback() { fall(0); }); } catch { leaf(); }
    try { JSON.parse("{"); } catch { leaf(); }
}

function* inner() { leaf(); yield 1; leaf(); yield 2; }
function* outer() { yield* inner(); }
function* guarded() { try { yield 1; } finally { leaf(); } }
function generators() {
    for (const _ of outer());
    const closed = guarded();
    closed.next();
    closed.return();
    const thrown = guarded();
    thrown.next();
    try { thrown.throw(0); } catch { leaf(); }
    for (let count = 0; count < 1000; count++) inner().next();
}

async function step() { await null; leaf(); }
async function rejects() { await null; fall(0); }
async function* stream() { yield 1; leaf(); }
async function waiter() {
    await step();
    try { await rejects(); } catch { leaf(); }
    for await (const _ of stream());
}

fib(3);
catcher();
generators();
waiter();
os.setTimeout(function timer() { leaf(); }, 0);
