/* host-quickjs WORK COUNT: what a program that embeds QuickJS does over and over. */
#include <quickjs.h>
#include <stdlib.h>
#include <string.h>

static void call(const char *code, long calls, long argument)
{
    JSContext *realm = JS_NewContext(JS_NewRuntime());
    JSValue function = JS_Eval(realm, code, strlen(code), "host", JS_EVAL_TYPE_GLOBAL);
    JSValue value = JS_NewInt64(realm, argument);
    while (calls--) {
        JSValue result = JS_Call(realm, function, JS_UNDEFINED, 1, &value);
        if (JS_IsException(result))
            abort();
        JS_FreeValue(realm, result);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    if (!strcmp(argv[1], "call")) {
        call("x => x + 1", count, 1);
    } else if (!strcmp(argv[1], "switch")) {
        call("count => { const thread = function* () { for (;;) yield }();"
             "while (count--) thread.next() }",
             1, count);
    } else {
        while (count--) {
            JSRuntime *runtime = JS_NewRuntime();
            JS_FreeContext(JS_NewContext(runtime));
            JS_FreeRuntime(runtime);
        }
    }
    return 0;
}
