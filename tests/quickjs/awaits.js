// A click starts a chain of awaits, through a timer, that ends in one slow turn.
import * as os from "os";

function crunch() { os.sleep(60); }
async function fetchUser() { await os.sleepAsync(1); }
async function showProfile() { await fetchUser(); crunch(); }
function onClick() { showProfile(); }

os.setTimeout(onClick, 0);
os.setTimeout(function unrelated() {}, 0);
os.clearTimeout(os.setTimeout(function never() {}, 0));
