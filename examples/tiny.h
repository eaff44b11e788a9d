/*
 * tiny: a complete language engine, small enough to read, that makes the calls of <vmtap.h>.
 * README.md describes the language, and says which file shows which call.
 *
 * vmtap's ids are addresses that the engine already has: the context is part of `struct vm`, a
 * thread is a `struct thread`, and a frame is a `struct frame`.
 */
#ifndef TINY_H
#define TINY_H

#include <vmtap.h>

#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#if defined(__x86_64__) && defined(__LP64__) && (defined(__unix__) || defined(__APPLE__))
#define TINY_JIT 1
#else
#define TINY_JIT 0
#endif

enum { MAX_NAME = 64, MAX_VARIABLES = 8, MAX_SLOTS = 22, MAX_FRAMES = 4096 };

/* An integer times two, or an object's address plus one. */
typedef uint64_t value;

/* Each instruction leaves its result in slot S. */
enum operation {
    OP_CONSTANT, /* S = operand */
    OP_GET,      /* S = the variable `operand` */
    OP_SET,      /* the variable `operand` = S */
    OP_ADD,      /* S = S + the next slot; the next four are alike */
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_LESS,
    OP_EQUAL,
    OP_JUMP,        /* to the instruction `operand` */
    OP_JUMP_UNLESS, /* the same, if S is 0 */
    OP_LOOP,        /* the same, backwards */
    OP_BUILTIN,     /* arguments start at S, here and in the next two */
    OP_CALL,
    OP_TAIL_CALL,
    OP_RETURN, /* returns S */
    OP_CATCH,  /* the variable `operand` = what was thrown */
    OP_RESUME, /* runs the generator S */
    OP_YIELD   /* hands S to the resumer */
};

struct instruction {
    enum operation operation;
    int slot;
    value operand;
    size_t handler; /* the OP_CATCH that guards this instruction, or 0 */
    struct function *function;
    const struct builtin *builtin;
    char *text;
    const uint8_t *native; /* the same point in generated code */
};

struct function {
    char name[MAX_NAME];
    const char *label; /* made once, so that no event has to format a name */
    int parameters;
    int variables; /* the parameters come first */
    struct instruction *code;
    size_t length;
    uint64_t heat; /* calls and loop turns so far */
    bool declined; /* by the JIT */
    uint8_t *native;
    size_t native_size;
    struct function *older;
};

struct frame {
    struct function *function;
    const struct instruction *next;
    value slots[MAX_SLOTS]; /* variables, then temporaries */
};

/* The main call stack, or a generator's. */
struct thread {
    enum state { FRESH, SUSPENDED, ACTIVE, FINISHED } state;
    struct vmtap_link link; /* vmtap's record of who resumed it */
    struct frame *top;      /* the innermost interpreted frame */
    struct frame frames[MAX_FRAMES];
};

struct object {
    enum { PAIR, GENERATOR } kind;
    struct object *moved_to;
    value first, rest;
    struct thread *thread;
};

struct heap {
    struct object *objects;
    size_t used, limit;
    struct object *old_objects; /* the helper's, until it is joined */
    pthread_t helper;
    bool helping;
};

struct task {
    uint64_t id;
    struct function *function;
    value arguments[MAX_VARIABLES];
    struct task *next;
};

struct jit {
    uint64_t threshold; /* the heat at which a function is compiled; 0 for never */
    FILE *log;
    FILE *dump;
    uint8_t *gate;
    size_t gate_size;
    const char *gate_label;
};

struct vm {
    struct vmtap_context context; /* first, so that callbacks and generated code find the vm */
    struct thread *main;
    struct function *functions;
    struct heap heap;
    struct task *tasks, **tasks_end;
    struct jit jit;
    struct vmtap_counter *heap_bytes, *turns;
    jmp_buf on_throw;
    value thrown;
    const char *error;
};

struct builtin {
    const char *name;
    enum { PLAIN, TAKES_TEXT, TAKES_FUNCTION } form;
    int arguments;
    bool numeric; /* it makes no object, so generated code may call it */
    value (*run)(struct vm *vm, const struct instruction *call, value *arguments);
};

static inline value from_integer(int64_t integer)
{
    return (value)integer << 1;
}

static inline int64_t to_integer(value integer)
{
    return (int64_t)integer / 2;
}

static inline bool is_object(value any)
{
    return any & 1;
}

static inline value from_object(struct object *object)
{
    return (uintptr_t)object + 1;
}

static inline struct object *to_object(value object)
{
    return (struct object *)(uintptr_t)(object - 1);
}

/* The context keeps the running thread, and the chain of those that resumed it. */
static inline struct thread *running(const struct vm *vm)
{
    return (struct thread *)(uintptr_t)vm->context.chain.thread;
}

static inline bool is_resumed(const struct vm *vm)
{
    return vm->context.chain.link != NULL;
}

/* What most calls of <vmtap.h> begin with: the context, and the thread that runs. */
#define HERE(vm) &(vm)->context, (vm)->context.chain.thread

/* main.c: realloc() that exits when it fails. */
void *reallocate(void *memory, size_t size);

/* compile.c */
bool compile(struct vm *vm, const char *path, FILE *source);
struct function *find_function(struct vm *vm, const char *name);
void free_functions(struct vm *vm);

/* run.c */
bool run(struct vm *vm, struct function *function, const value *arguments);
void report_entry(struct vm *vm, struct frame *frame, const struct function *function);
void report_return(struct vm *vm, struct frame *frame);
void fill_frame(struct frame *frame, struct function *function, const value *arguments);
_Noreturn void throw_value(struct vm *vm, value thrown, const char *error);
_Noreturn void throw_overflow(struct vm *vm);
int64_t expect_integer(struct vm *vm, value any);
struct object *expect_object(struct vm *vm, value any, unsigned kind);

/* generator.c */
struct thread *new_thread(void);
void resume_thread(struct vm *vm, struct thread *thread);
void leave_thread(struct vm *vm, enum vmtap_switch reason, value result);

/* walk.c */
int walk_stack(struct vmtap_context *context, struct vmtap_walk *walk);

/* heap.c */
struct object *new_object(struct vm *vm, unsigned kind);
void collect(struct vm *vm, const char *reason);
uint64_t heap_bytes(const struct vm *vm);
void finish_collecting(struct vm *vm);
void free_heap(struct vm *vm);

/* tasks.c */
uint64_t schedule_task(struct vm *vm, struct function *function, const value *arguments);
bool cancel_task(struct vm *vm, uint64_t id);
bool run_tasks(struct vm *vm);

/* builtins.c */
const struct builtin *find_builtin(const char *name);

/* jit.c: runs the rest of the frame as machine code, if it can. The result is then in slot 0. */
bool jit_run(struct vm *vm, struct frame *frame);
void jit_unload(struct vm *vm);

#endif
