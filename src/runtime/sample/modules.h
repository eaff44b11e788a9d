/* The executable and its libraries, by which `vmtap finish` reads the addresses of a recording. */
#ifndef VMT_RUNTIME_MODULES_H
#define VMT_RUNTIME_MODULES_H

/* Under the registry's lock, which also keeps a fork from inheriting the loader's. */
void vmt_modules_record(void);

/* While nothing is recorded. */
void vmt_modules_forget(void);

#endif
