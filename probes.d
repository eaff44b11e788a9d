/*
 * The vmtap provider. This table is the only source of <vmtap/probes.h> and of
 * the argument names that `vmtap list` prints; vmtap-probes(7) explains it.
 * Scripts in the field depend on every line: add probes, never change one.
 *
 * One probe a line, with at most five arguments, because macOS loses the sixth.
 */
provider vmtap {
    probe function__entry(uint64_t context, uint64_t thread, uint64_t frame, uint64_t parent, char *label);
    probe function__return(uint64_t context, uint64_t thread, uint64_t frame, uint64_t parent);
    probe function__unwind(uint64_t context, uint64_t thread, uint64_t frame);
    probe thread__switch(uint64_t context, uint64_t thread, uint64_t previous, uint64_t reason);
    probe thread__free(uint64_t context, uint64_t thread);
    probe context__new(uint64_t context, uint64_t thread, char *name);
    probe context__free(uint64_t context, uint64_t thread, char *name);
    probe execute__begin(uint64_t context, uint64_t thread, char *name);
    probe execute__end(uint64_t context, uint64_t thread, char *name);
    probe compile__begin(uint64_t context, uint64_t thread, char *source);
    probe compile__end(uint64_t context, uint64_t thread, char *source, int64_t status);
    probe gc__begin(uint64_t context, uint64_t thread, uint64_t zone, char *reason, uint64_t heap_bytes);
    probe gc__end(uint64_t context, uint64_t thread, uint64_t zone, char *reason, uint64_t heap_bytes);
    probe gc__phase__begin(uint64_t context, uint64_t thread, uint64_t zone, char *phase, uint64_t background);
    probe gc__phase__end(uint64_t context, uint64_t thread, uint64_t zone, char *phase, uint64_t background);
    probe object__alloc(uint64_t context, uint64_t thread, uint64_t address, uint64_t bytes, char *kind);
    probe object__free(uint64_t context, uint64_t thread, uint64_t address, uint64_t bytes, char *kind);
    probe object__move(uint64_t context, uint64_t thread, uint64_t old_address, uint64_t new_address);
    probe task__schedule(uint64_t context, uint64_t thread, uint64_t task, char *name);
    probe task__cancel(uint64_t context, uint64_t thread, uint64_t task, char *name);
    probe task__begin(uint64_t context, uint64_t thread, uint64_t task, char *name);
    probe task__end(uint64_t context, uint64_t thread, uint64_t task, char *name);
    probe mark(uint64_t context, uint64_t thread, char *name, char *text);
    probe counter__value(uint64_t context, uint64_t thread, char *name, int64_t value);
    probe code__load(uint64_t context, uint64_t thread, uint64_t address, uint64_t bytes, char *label);
    probe code__unload(uint64_t context, uint64_t thread, uint64_t address, uint64_t bytes, char *label);
    probe stack__frame(uint64_t context, uint64_t thread, uint64_t frame, uint64_t parent, char *label);
    probe stack__publish(uint64_t context, uint64_t thread, uint64_t address);
    probe task__join(uint64_t context, uint64_t thread, uint64_t first_task, uint64_t next_task);
};
