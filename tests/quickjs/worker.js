// Runs itself as a worker, and asks it one question.
import * as os from "os";

function square(n) { return n * n; }

const parent = os.Worker.parent;
if (parent) {
    parent.onmessage = function answer(event) {
        parent.postMessage(square(event.data));
        parent.onmessage = null;
    };
} else {
    const worker = new os.Worker("./worker.js");
    worker.onmessage = function show(event) {
        print(event.data);
        worker.onmessage = null;
    };
    worker.postMessage(7);
}
