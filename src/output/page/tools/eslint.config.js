import js from "@eslint/js";

const markup = "Text from a profile must stay text: build elements with make().";

export default [
    js.configs.recommended,
    {
        rules: {
            "no-undef": "off", // tsc knows the browser's names, and Node's
            "eqeqeq": "error",
            "max-len": ["error", 110],
            "no-eval": "error",
            "no-new-func": "error",
            "no-var": "error",
            "prefer-const": ["error", { destructuring: "all" }],
            "no-restricted-properties": ["error",
                ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map(
                    (property) => ({ property, message: markup }))],
        },
    },
];
