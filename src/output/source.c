#include "output/source.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

void vmt_source_place_add(struct vmt_source_place *place, const char *path)
{
    if (!place->path)
        place->path = vmt_copy_text(path, strlen(path));
    place->several |= strcmp(place->path, path) != 0;
}

const char *vmt_source_open(struct vmt_source_text *source, const struct vmt_source_place *place,
                            const struct vmt_profile *profile)
{
    struct stat status;
    *source = (struct vmt_source_text){0};
    if (!place->path)
        return "its source is not a file";
    if (stat(place->path, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it is not a regular file";
    source->file = fopen(place->path, "r");
    if (!source->file)
        return strerror(errno);
    if (place->several)
        return "other files have a function with this label, and their lines are added in";
    return (uint64_t)status.st_mtime > (profile->origin + profile->end) / 1000000000
               ? "it has changed since the recording"
               : NULL;
}

const char *vmt_source_line(struct vmt_source_text *source, uint32_t number)
{
    while (source->file && source->number < number) {
        size_t length = 0;
        int byte;
        while ((byte = getc(source->file)) != EOF && byte != '\n') {
            for (size_t spaces = byte == '\t' ? 4 - length % 4 : 1;
                 spaces > 0 && byte != '\r' && length < VMT_SOURCE_COLUMNS; spaces--)
                source->text[length++] = (char)(byte == '\t' ? ' ' : byte);
        }
        source->text[length] = '\0';
        source->number = byte == EOF && length == 0 ? UINT32_MAX : source->number + 1;
    }
    return number && source->number == number ? source->text : "";
}
