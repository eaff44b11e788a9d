/* The stream for records that come from no context's own OS thread. Under the registry's lock. */
#ifndef VMT_RUNTIME_RECORD_SHARED_H
#define VMT_RUNTIME_RECORD_SHARED_H

#include "format/stream.h"
#include "runtime/record/settings.h"

/* Opened on first use. NULL, and counted as a loss, without memory. */
struct vmt_stream *vmt_shared_stream(struct vmt_spool *spool);
void vmt_shared_close(void);

/* Stamps the record and writes it. */
void vmt_shared_emit(const struct vmt_record_settings *settings, struct vmt_record *record);

/* A warning for the user: it goes into the recording, and to the host's logger. */
void vmt_shared_warn(const struct vmt_record_settings *settings, const char *text);

#endif
