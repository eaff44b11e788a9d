#include "output/exporters.h"

bool vmt_export_pprof(const struct vmt_export *job)
{
    (void)job;
    fputs("vmtap: this build cannot write pprof; install protobuf-c and zlib, and build it again\n",
          stderr);
    return false;
}
