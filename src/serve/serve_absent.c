#include "serve/serve.h"

#include "base/message.h"

int vmt_serve(const struct vmt_serve_options *options)
{
    (void)options;
    return vmt_error("this build cannot serve: that takes Linux, and libmicrohttpd, protobuf-c and "
                     "zlib when vmtap is configured");
}
