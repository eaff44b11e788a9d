/* The executable and its libraries, by which `vmtap finish` reads the addresses of a recording. */
#ifndef VMT_RUNTIME_SAMPLE_MODULES_H
#define VMT_RUNTIME_SAMPLE_MODULES_H

#include "format/spool.h"

/* Both under the registry's lock, which also keeps a fork from inheriting the loader's. */

/* Records the libraries that came and went since the last call. */
void vmt_modules_record(struct vmt_spool *spool);
void vmt_modules_forget(void);

#endif
