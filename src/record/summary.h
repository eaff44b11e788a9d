/* The closing line of `vmtap record`, from the files as they were written. */
#ifndef VMT_RECORD_SUMMARY_H
#define VMT_RECORD_SUMMARY_H

#include <stddef.h>

/* The file, the samples, the rate achieved, and all that is missing, `lost` recordings included. */
void vmt_record_summary(char *const *files, size_t count, size_t lost);

#endif
