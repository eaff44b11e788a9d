// Each function's label must be the comment at the end of its line, with this file and that line.
function declared() {} // declared
const arrow = () => {}; // arrow
const named = function own() {}; // own
const tree = { branch: {} };
tree.branch.leaf = function () {}; // tree.branch.leaf
[tree][0].twig = function () {}; // twig
const literal = {
    method() {}, // method
    property: function () {}, // property
    get size() {}, // get size
};
class Shape {
    constructor() {} // Shape
    area() { this.#hidden(); } // Shape.area
    #hidden() {} // Shape.#hidden
    set side(value) {} // set Shape.side
    static make() {} // Shape.make
}
class Point { x = 0; constructor() {} } // fields of Point
const größe = () => {}; // größe
(() => {})(); // <anonymous>

declared(), arrow(), named(), tree.branch.leaf(), tree.twig(), größe();
literal.method(), literal.property(), literal.size;
new Shape().area(), new Shape().side = 1, Shape.make(), new Point();
[].push(Math.floor(0), Array.isArray(0), new Map().size, parseInt("1"), [][Symbol.iterator]());
"a".toUpperCase(), new RangeError(), /a/[Symbol.match]("a");
if (tree.branch.leaf.name !== "") throw Error("a label changed a name");
