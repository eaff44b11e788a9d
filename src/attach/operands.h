/* The operands of a probe site. */
#ifndef VMT_ATTACH_OPERANDS_H
#define VMT_ATTACH_OPERANDS_H

#include <stddef.h>

/*
 * The first operand that libbpf or bpftrace cannot read, with its length; NULL if there is none.
 * Both read a constant, a general register, and memory at an offset from one. It knows the forms of
 * x86 and AArch64.
 */
const char *vmt_unreadable_operand(const char *operands, size_t *length);

#endif
