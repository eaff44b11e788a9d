/* The compiler, in one pass from text to instructions. Labels are made and freed here. */
#include "tiny.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TOKEN = 1024, MAX_NESTING = 100 };

struct compiler {
    struct vm *vm;
    const char *path;
    FILE *source;
    int line, nesting;
    char token[MAX_TOKEN]; /* empty at the end; a text keeps its opening quote */
    struct function *function;
    char variables[MAX_VARIABLES][MAX_NAME];
    jmp_buf on_error;
};

static void expression(struct compiler *c, int slot);

static _Noreturn void refuse(struct compiler *c, const char *problem)
{
    fprintf(stderr, "tiny: %s:%d: %s, at `%s`\n", c->path, c->line, problem,
            *c->token ? c->token : "the end");
    longjmp(c->on_error, 1);
}

static int skip_blanks(struct compiler *c)
{
    bool in_comment = false;
    int next;
    while ((next = getc(c->source)) != EOF && (in_comment || next == ';' || isspace(next))) {
        in_comment = next != '\n' && (in_comment || next == ';');
        c->line += next == '\n';
    }
    if (ferror(c->source))
        refuse(c, strerror(errno));
    return next;
}

static void advance(struct compiler *c)
{
    int start = skip_blanks(c);
    size_t length = 0;
    for (int next = start; next != EOF;) {
        c->token[length++] = (char)next;
        c->token[length] = '\0';
        if (!next || length == MAX_TOKEN - 1)
            refuse(c, "a NUL byte, or too long a word");
        if (start == '(' || start == ')')
            break;
        next = getc(c->source);
        if (start == '"' && next == '"')
            break;
        if (start != '"' && (isspace(next) || next == '(' || next == ')' || next == ';')) {
            ungetc(next, c->source);
            break;
        }
        c->line += next == '\n';
    }
    c->token[length] = '\0';
}

static bool take(struct compiler *c, const char *token)
{
    if (strcmp(c->token, token) != 0)
        return false;
    advance(c);
    return true;
}

static void expect(struct compiler *c, const char *token, const char *problem)
{
    if (!take(c, token))
        refuse(c, problem);
}

static void take_name(struct compiler *c, char name[MAX_NAME])
{
    if (!isalpha((unsigned char)*c->token) || strlen(c->token) >= MAX_NAME)
        refuse(c, "expected a name of at most 63 bytes");
    memcpy(name, c->token, MAX_NAME);
    advance(c);
}

static value take_variable(struct compiler *c, bool may_be_new)
{
    for (int i = 0; i < c->function->variables; i++)
        if (take(c, c->variables[i]))
            return (value)i;
    if (!may_be_new)
        refuse(c, "expected an integer, a variable or `(`");
    if (c->function->variables == MAX_VARIABLES)
        refuse(c, "more than 8 variables");
    take_name(c, c->variables[c->function->variables]);
    return (value)c->function->variables++;
}

/* Returns the instruction's index, since the array moves as it grows. */
static size_t emit(struct compiler *c, enum operation operation, int slot, value operand)
{
    struct function *function = c->function;
    if (slot >= MAX_SLOTS)
        refuse(c, "the expression is too deep");
    function->code = reallocate(function->code, (function->length + 1) * sizeof *function->code);
    function->code[function->length] =
        (struct instruction){.operation = operation, .slot = slot, .operand = operand};
    return function->length++;
}

static void jump_here(struct compiler *c, size_t jump)
{
    c->function->code[jump].operand = c->function->length;
}

static void expressions(struct compiler *c, int slot, int count)
{
    for (int i = 0; i < count; i++)
        expression(c, slot + i);
}

static void sequence(struct compiler *c, int slot)
{
    do
        expression(c, slot);
    while (strcmp(c->token, ")") != 0);
}

static size_t call(struct compiler *c, enum operation operation, int slot)
{
    struct function *callee = find_function(c->vm, c->token);
    if (!callee)
        refuse(c, "expected a function that is defined above");
    advance(c);
    expressions(c, slot, callee->parameters);
    size_t at = emit(c, operation, slot, 0);
    c->function->code[at].function = callee;
    return at;
}

static void builtin_call(struct compiler *c, const struct builtin *builtin, int slot)
{
    char text[MAX_TOKEN] = "";
    size_t at;
    advance(c);
    if (builtin->form == TAKES_TEXT) {
        if (*c->token != '"')
            refuse(c, "expected a text in quotes");
        memcpy(text, c->token + 1, strlen(c->token));
        advance(c);
    }
    if (builtin->form == TAKES_FUNCTION) {
        at = call(c, OP_BUILTIN, slot);
    } else {
        expressions(c, slot, builtin->arguments);
        at = emit(c, OP_BUILTIN, slot, 0);
    }
    c->function->code[at].builtin = builtin;
    c->function->code[at].text = memcpy(reallocate(NULL, strlen(text) + 1), text, strlen(text) + 1);
}

static void if_form(struct compiler *c, int slot)
{
    expression(c, slot);
    size_t to_else = emit(c, OP_JUMP_UNLESS, slot, 0);
    expression(c, slot);
    size_t to_end = emit(c, OP_JUMP, slot, 0);
    jump_here(c, to_else);
    expression(c, slot);
    jump_here(c, to_end);
}

static void while_form(struct compiler *c, int slot)
{
    size_t start = c->function->length;
    expression(c, slot);
    size_t to_end = emit(c, OP_JUMP_UNLESS, slot, 0);
    sequence(c, slot);
    emit(c, OP_LOOP, slot, start);
    jump_here(c, to_end);
}

static void try_form(struct compiler *c, int slot)
{
    size_t start = c->function->length;
    expression(c, slot);
    size_t to_end = emit(c, OP_JUMP, slot, 0);
    size_t handler = emit(c, OP_CATCH, slot, take_variable(c, true));
    for (size_t at = start; at < to_end; at++)
        if (!c->function->code[at].handler)
            c->function->code[at].handler = handler;
    expression(c, slot);
    jump_here(c, to_end);
}

static void form(struct compiler *c, int slot)
{
    static const struct {
        const char *name;
        enum operation operation;
        int operands;
    } operators[] = {{"+", OP_ADD, 2},      {"-", OP_SUBTRACT, 2}, {"*", OP_MULTIPLY, 2},
                     {"<", OP_LESS, 2},     {"=", OP_EQUAL, 2},    {"resume", OP_RESUME, 1},
                     {"yield", OP_YIELD, 1}};

    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++) {
        if (take(c, operators[i].name)) {
            expressions(c, slot, operators[i].operands);
            emit(c, operators[i].operation, slot, 0);
            return;
        }
    }
    if (take(c, "set")) {
        value variable = take_variable(c, true);
        expression(c, slot);
        emit(c, OP_SET, slot, variable);
    } else if (take(c, "do")) {
        sequence(c, slot);
    } else if (take(c, "if")) {
        if_form(c, slot);
    } else if (take(c, "while")) {
        while_form(c, slot);
    } else if (take(c, "try")) {
        try_form(c, slot);
    } else if (take(c, "tail")) {
        call(c, OP_TAIL_CALL, slot);
    } else if (find_builtin(c->token)) {
        builtin_call(c, find_builtin(c->token), slot);
    } else {
        call(c, OP_CALL, slot);
    }
}

static void expression(struct compiler *c, int slot)
{
    char *end;
    int64_t integer = strtoll(c->token, &end, 10);

    if (++c->nesting > MAX_NESTING)
        refuse(c, "the expression is too deep");
    if (end != c->token && !*end) {
        if (to_integer(from_integer(integer)) != integer)
            refuse(c, "an integer has at most 63 bits");
        emit(c, OP_CONSTANT, slot, from_integer(integer));
        advance(c);
    } else if (take(c, "(")) {
        form(c, slot);
        expect(c, ")", "expected `)`");
    } else {
        emit(c, OP_GET, slot, take_variable(c, false));
    }
    c->nesting--;
}

static void definition(struct compiler *c)
{
    int line = c->line;
    expect(c, "(", "expected `(def`");
    expect(c, "def", "expected `def`");
    expect(c, "(", "expected `(` and a name");
    if (find_function(c->vm, c->token) || find_builtin(c->token))
        refuse(c, "this name is taken");

    struct function *function = reallocate(NULL, sizeof *function);
    *function = (struct function){.older = c->vm->functions};
    c->vm->functions = c->function = function;
    take_name(c, function->name);
    function->label = vmtap_label_new(function->name, c->path, line);

    while (!take(c, ")"))
        take_variable(c, true);
    function->parameters = function->variables;
    sequence(c, MAX_VARIABLES);
    emit(c, OP_RETURN, MAX_VARIABLES, 0);
    advance(c);
}

static bool definitions(struct compiler *c)
{
    if (setjmp(c->on_error))
        return false;
    advance(c);
    while (*c->token)
        definition(c);
    return true;
}

bool compile(struct vm *vm, const char *path, FILE *source)
{
    struct compiler compiler = {.vm = vm, .path = path, .source = source, .line = 1};
    vmtap_compile_begin(HERE(vm), path);
    bool succeeded = definitions(&compiler);
    vmtap_compile_end(HERE(vm), path, succeeded ? 0 : 1);
    return succeeded;
}

struct function *find_function(struct vm *vm, const char *name)
{
    struct function *function = vm->functions;
    while (function && strcmp(function->name, name) != 0)
        function = function->older;
    return function;
}

void free_functions(struct vm *vm)
{
    while (vm->functions) {
        struct function *function = vm->functions;
        vm->functions = function->older;
        vmtap_label_free(function->label);
        for (size_t i = 0; i < function->length; i++)
            free(function->code[i].text);
        free(function->code);
        free(function);
    }
}
