#include "output/formats.h"

#include <string.h>
#include <strings.h>

/* The first ending that fits wins, so `.firefox.json` comes before `.json`. */
const struct vmt_exporter vmt_exporters[] = {
    {"html", ".html .htm", "one interactive page that needs no network", false, vmt_export_html},
    {"firefox", ".firefox.json .gecko.json", "for the Firefox Profiler", false, vmt_export_firefox},
    {"chrome", ".json", "for Perfetto and Chrome's tools", false, vmt_export_chrome},
    {"pprof", ".pprof .pb.gz", "for pprof, Pyroscope and Parca", true, vmt_export_pprof},
    {"folded", ".folded .collapsed .txt", "for speedscope and flamegraph.pl", false,
     vmt_export_folded},
    {"svg", ".svg", "a static flame graph", false, vmt_export_svg},
    {0},
};

const struct vmt_exporter *vmt_exporter_named(const char *name)
{
    for (const struct vmt_exporter *exporter = vmt_exporters; exporter->name; exporter++)
        if (!strcmp(exporter->name, name))
            return exporter;
    return NULL;
}

const struct vmt_exporter *vmt_exporter_for_file(const char *path)
{
    size_t length = strlen(path);
    for (const struct vmt_exporter *exporter = vmt_exporters; exporter->name; exporter++) {
        for (const char *ending = exporter->endings; *ending;) {
            size_t size = strcspn(ending, " ");
            if (size <= length && !strncasecmp(path + length - size, ending, size))
                return exporter;
            ending += size + (ending[size] == ' ');
        }
    }
    return NULL;
}
