// acorn.js [ROUNDS [FILE]]: the acorn parser reads a module, by default its own source.
import * as std from "std";
import { parse } from "/usr/share/nodejs/acorn/dist/acorn.mjs";

const source = std.loadFile(scriptArgs[2] ?? "/usr/share/nodejs/acorn/dist/acorn.js");
let tree;
for (let round = 0; round < Number(scriptArgs[1] ?? 1); round++)
    tree = parse(source, { ecmaVersion: 2020, sourceType: "module" });
print(tree.type, tree.end, "of", source.length);
