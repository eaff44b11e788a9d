/*
 * Arguments from every source that tempts a compiler into an operand that tracers cannot read.
 * The `frame` arguments of the entries add up to 2,000,000,000,002,143, and so do the returns'.
 */
#include <vmtap.h>

enum { COUNT = 64 };

struct vmtap_context context;
uint64_t global = 1;
static uint64_t hidden = 2;
_Thread_local uint64_t per_thread = 4;
struct {
    uint64_t padding[3], member;
} record = {.member = 8};
uint64_t array[COUNT];
double real = 16;
const char *label;

#define CALL(frame)                                                                                \
    do {                                                                                           \
        vmtap_function_entry(&context, global, frame, 0, label);                                   \
        vmtap_function_return(&context, global, frame, 0);                                         \
    } while (0)

static __attribute__((noinline)) void from_array(const uint64_t *values, size_t index)
{
    CALL(values[index]);
}

int main(int argc, char **argv)
{
    (void)argv;
    hidden *= (uint64_t)argc;
    label = vmtap_label_new("work", NULL, 0);

    for (size_t i = 0; i < COUNT; i++)
        array[i] = i * (uint64_t)argc;
    for (size_t i = 0; i < COUNT; i++) {
        array[i] += global;
        CALL(array[i]); /* 2,080 in all */
    }
    CALL(global);
    CALL(hidden);
    CALL(per_thread);
    CALL(record.member);
    CALL((uint64_t)real);
    CALL(2000000000000000U);
    from_array(array, 30 + (size_t)argc); /* 32 */
    vmtap_compile_end(&context, hidden, "literal", -1);
    vmtap_label_free(label);
    return 0;
}
