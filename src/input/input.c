#include "input/input.h"

#include "base/message.h"
#include "format/options.h"
#include "format/units.h"
#include "input/selection.h"
#include "profile/values.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static bool read_files(struct vmt_input *input, struct vmt_profile *profile,
                       const struct vmt_filter *filter, const struct vmt_observer *observer)
{
    uint64_t bytes = 0;
    vmt_profile_prepare(profile, input->origin, filter, observer);
    profile->unitless = !input->unit && !input->value_given;
    for (size_t at = 0; at < input->files.count; at++)
        profile->unitless &= input->files.at[at].folded;
    for (size_t at = 0; at < input->files.count; at++) {
        struct vmt_reading reading = {&input->files.at[at], profile, .bytes_before = bytes,
                                      .bytes_in_all = input->size};
        if (!vmt_read_file(&reading, input->files.at + input->files.count, input->value,
                           input->unit ? input->unit : 1))
            return false;
        bytes = reading.bytes_before + reading.file->size;
        at = (size_t)(reading.file - input->files.at);
        bool last = at + 1 == input->files.count || reading.file[1].run != reading.file->run;
        if (last && filter && input->after_run)
            input->after_run(input->data, profile);
    }
    return true;
}

static bool has_filter(const struct vmt_filter *filter)
{
    return filter->context || filter->function || filter->task || filter->by_thread ||
           filter->by_end || filter->from;
}

static bool is_blank(const struct vmt_tree *tree)
{
    static const struct vmt_values none;
    struct vmt_values sum = vmt_tree_sum(tree);
    return !memcmp(&sum, &none, sizeof none);
}

static void warn(const struct vmt_profile *profile, const struct vmt_process *process)
{
    const char *path = vmt_tree_text(&profile->tree, process->path);
    bool explained = false;
    for (size_t at = 0; at < sizeof process->notes / sizeof *process->notes; at++) {
        const char *note = vmt_tree_text(&profile->tree, process->notes[at]);
        if (*note)
            vmt_note("warning: %s: %s", path, note);
        explained |= vmt_explains_drops(note, strlen(note));
    }
    if (process->mode & VMT_MODE_NATIVE)
        vmt_note("warning: %s: its native frames do not show until you run `vmtap finish`", path);
    if (process->dropped_events || process->dropped_samples)
        vmt_note("warning: %s: %s events and %s samples were dropped%s", path,
                 vmt_count(process->dropped_events).text, vmt_count(process->dropped_samples).text,
                 explained ? "" : "; record with a larger --buffer");
}

static bool has_value(const struct vmt_input *input, const struct vmt_profile *profile)
{
    const struct vmt_value_name *name = &vmt_value_names[input->value];
    bool fatal = input->in_each_file || !vmt_profile_has(profile, input->value);
    for (size_t at = 0; at < profile->processes.count; at++) {
        if (!vmt_process_has(&profile->processes.at[at], input->value)) {
            vmt_note("%s%s has no %s; %s", fatal ? "" : "warning: ",
                     vmt_tree_text(&profile->tree, profile->processes.at[at].path), name->noun,
                     name->advice);
            return !fatal;
        }
    }
    return true;
}

int vmt_input_blank(const struct vmt_input *input)
{
    const struct vmt_filter *filter = &input->filter;
    const char *view = filter->task                           ? " --tasks"
                       : filter->context || filter->by_thread ? " --threads"
                                                              : "";
    char *title = vmt_input_title(input);
    vmt_error("%s: no stack passes the filters, so there is nothing to show; `vmtap report%s` "
              "lists what there is",
              title, view);
    free(title);
    return VMT_FAILURE;
}

static bool read_source(struct vmt_source *source, struct vmt_profile *profile,
                        const struct vmt_observer *observer)
{
    struct vmt_input *input = (struct vmt_input *)source;
    if (!read_files(input, profile, &input->filter, observer))
        return false;
    if (input->warned)
        return true;
    input->warned = true;
    if (input->needs_value && !has_value(input, profile))
        return false;
    for (size_t at = 0; at < profile->processes.count; at++)
        warn(profile, &profile->processes.at[at]);
    input->blank = has_filter(&input->filter) && is_blank(&profile->tree);
    return !input->blank || input->shows_events || vmt_input_blank(input) == 0;
}

struct mark_search {
    const struct vmt_profile *profile;
    const char *name;
    size_t length;
    bool after_start;
    uint64_t start;
    VMT_ARRAY(uint64_t) times;
};

static void see_mark(void *data, const struct vmt_mark *mark)
{
    struct mark_search *search = data;
    const struct vmt_text *name = &search->profile->tree.labels.at[mark->name];
    if (name->length == search->length && !memcmp(name->text, search->name, name->length) &&
        (!search->after_start || mark->time > search->start))
        *VMT_APPEND(search->times) = mark->time;
}

static int by_time(const void *left, const void *right)
{
    return vmt_compare(*(const uint64_t *)left, *(const uint64_t *)right);
}

/*
 * `NAME#N` is the Nth such mark. Plain `NAME` is the first, or with `next` the first after --from.
 */
static bool resolve_time(struct vmt_input *input, const char *when, bool next, uint64_t *time)
{
    if (vmt_parse_duration(when, time))
        return true;
    const char *hash = strrchr(when, '#');
    bool numbered = hash && hash[1] > '0' && strspn(hash + 1, "0123456789") == strlen(hash + 1);
    uint64_t wanted = numbered ? strtoull(hash + 1, NULL, 10) : 1;
    struct vmt_profile *profile = vmt_profile_new();
    struct mark_search search = {.profile = profile,
                                 .name = when,
                                 .length = numbered ? (size_t)(hash - when) : strlen(when),
                                 .after_start = next && !numbered,
                                 .start = input->filter.from};
    bool read =
        read_files(input, profile, NULL, &(struct vmt_observer){.data = &search, .mark = see_mark});
    bool found = read && wanted <= search.times.count;
    if (found) {
        qsort(search.times.at, search.times.count, sizeof *search.times.at, by_time);
        *time = search.times.at[wanted - 1];
    } else if (read) {
        vmt_error("\"%s\" is neither a time such as 1.5s nor a mark%s; `vmtap report --marks` "
                  "lists them",
                  when, search.after_start ? " after --from" : "");
    }
    free(search.times.at);
    vmt_profile_free(profile);
    return found;
}

static int resolve_window(struct vmt_input *input)
{
    struct vmt_filter *filter = &input->filter;
    if (input->from && !resolve_time(input, input->from, false, &filter->from))
        return VMT_FAILURE;
    filter->by_end = input->to;
    if (input->to && !resolve_time(input, input->to, input->from, &filter->to))
        return VMT_FAILURE;
    if (input->to && filter->to < filter->from) {
        vmt_error("--to is at %s, which is before --from at %s", vmt_duration(filter->to).text,
                  vmt_duration(filter->from).text);
        return VMT_USAGE;
    }
    return 0;
}

static bool add_file(struct vmt_input *input, const char *path, size_t run)
{
    const struct vmt_filter *filter = &input->filter;
    struct vmt_file *file = VMT_APPEND(input->files);
    file->run = run;
    input->runs = run + 1;
    if (!vmt_file_open(file, path))
        return false;
    if (file->folded &&
        (input->from || input->to || filter->context || filter->by_thread || filter->task)) {
        vmt_error("%s: folded stacks have no times, contexts, threads or tasks to filter by",
                  file->path);
        return false;
    }
    if (!file->folded && file->origin < input->origin)
        input->origin = file->origin;
    input->size += file->size;
    return true;
}

static void warn_of_old_files(int count, char *const *paths)
{
    struct vmt_interner stems = {0};
    const char *(*named)[2] = vmt_allocate((size_t)count, sizeof *named);
    for (int at = 0; at < count; at++) {
        bool old;
        const char **runs = named[vmt_intern(&stems, paths[at], vmt_family_stem(paths[at], &old))];
        runs[old] = paths[at];
        if (runs[0] && runs[1]) {
            vmt_note("warning: %s is from the run before %s, and is added to it; name the one "
                     "file, with --children",
                     runs[1], runs[0]);
            break;
        }
    }
    vmt_interner_clear(&stems);
    free(named);
}

int vmt_input_open(struct vmt_input *input, int count, char *const *paths)
{
    if (count == 0 && access(VMT_DEFAULT_PATH, F_OK) != 0 && !vmt_has_parts(VMT_DEFAULT_PATH))
        return vmt_error("there is no " VMT_DEFAULT_PATH
                         " here; name a file, or make one with `vmtap record`");
    if (input->unit && input->value > VMT_WAIT) {
        vmt_error("--unit is a duration, so it cannot go with --value %s",
                  vmt_value_names[input->value].option);
        return VMT_USAGE;
    }
    vmt_progress(0, 0);
    input->source.read = read_source;
    input->origin = UINT64_MAX;
    struct vmt_selection chosen = vmt_select_files(count, paths, input->children);
    /* Each gzipped file keeps its unpacked copy open. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && chosen.files.count > files.rlim_cur / 2)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    bool added = true;
    for (size_t at = 0; added && at < chosen.files.count; at++)
        added = add_file(input, chosen.files.at[at], chosen.runs.at[at]);
    vmt_selection_clear(&chosen);
    if (!added)
        return VMT_FAILURE;
    warn_of_old_files(count, paths);
    if (input->origin == UINT64_MAX)
        input->origin = 0;
    return resolve_window(input);
}

void vmt_input_close(struct vmt_input *input)
{
    for (size_t at = 0; at < input->files.count; at++)
        vmt_file_close(&input->files.at[at]);
    free(input->files.at);
}

char *vmt_input_title(const struct vmt_input *input)
{
    const char *first = input->files.at[0].path;
    size_t more = input->files.count - 1;
    return more ? vmt_format("%s and %zu more", first, more) : vmt_format("%s", first);
}
