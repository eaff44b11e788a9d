// hang.js HOW: prints `ready`, and hangs in a generator. The tests know its lines.
function ready() { print("ready"); std.out.flush(); }
function read() {
    ready();
    std.in.getline();
}
function loop() {
    ready();
    for (let count = 0; ; count++);
}
function find() {
    const text = "a".repeat(60);
    ready();
    /^(a*)*b/.exec(text);
}
function a2() { return 1; }
function a1() { return a2() + 1; }
function b2() { return 2; }
function b1() { return b2() + 2; }
function busy() {
    ready();
    for (;;) {
        a1();
        b1();
    }
}
function* job() {
    ({ read, loop, find, busy })[scriptArgs[1]]();
}
// Far enough on for the long form of a step in the table of lines.





job().next();
