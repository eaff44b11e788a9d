// acorn.js [ROUNDS]: the acorn parser reads its own source.
import * as std from "std";
import { parse } from "/usr/share/nodejs/acorn/dist/acorn.mjs";

const source = std.loadFile("/usr/share/nodejs/acorn/dist/acorn.js");
let tree;
for (let round = 0; round < Number(scriptArgs[1] ?? 1); round++)
    tree = parse(source, { ecmaVersion: 2020 });
print(tree.type, tree.end, "of", source.length);
