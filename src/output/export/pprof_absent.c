#include "output/exporters.h"

bool vmt_export_pprof(const struct vmt_export *job)
{
    job->say("this build cannot write pprof; install protobuf-c and zlib, and build it again");
    return false;
}
