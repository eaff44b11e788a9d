// marked.js FILE [ROUNDS]: marked turns Markdown into HTML.
import * as std from "std";

std.loadScript("/usr/share/javascript/marked/marked.umd.js");
const text = std.loadFile(scriptArgs[1]);
let html;
for (let round = 0; round < Number(scriptArgs[2] ?? 1); round++)
    html = globalThis.marked.parse(text);
print(html);
