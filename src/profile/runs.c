#include "profile/runs.h"

#include "profile/functions.h"
#include "profile/values.h"

#include <math.h>

/* Welford's sums. One that starts at zero is right for a function that earlier runs lacked. */
struct vmt_moments {
    uint64_t so_far; /* the profile's amount before this run */
    double mean, squares;
};

static void add_run(struct vmt_moments *moments, uint64_t sum, unsigned runs)
{
    double amount = (double)(sum - moments->so_far);
    double step = amount - moments->mean;
    moments->so_far = sum;
    moments->mean += step / runs;
    moments->squares += step * (amount - moments->mean);
}

void vmt_runs_add(void *data, const struct vmt_profile *profile)
{
    struct vmt_runs *runs = data;
    struct vmt_functions functions = vmt_tree_functions(&profile->tree);
    unsigned values = runs->values & vmt_profile_values(profile);
    runs->count++;
    for (uint32_t label = 0; label < profile->tree.labels.count; label++) {
        struct vmt_function function = vmt_function_of(&functions, label);
        if (label == 0)
            function.self = function.total = vmt_tree_sum(&profile->tree);
        for (enum vmt_value value = 0; value < VMT_VALUES; value++) {
            if (!(values >> value & 1))
                continue;
            VMT_EXTEND(runs->of[value], profile->tree.labels.count);
            add_run(&runs->of[value].at[label],
                    (runs->by_total ? function.total : function.self).of[value], runs->count);
        }
    }
    vmt_functions_clear(&functions);
}

void vmt_runs_clear(struct vmt_runs *runs)
{
    for (int value = 0; value < VMT_VALUES; value++)
        free(runs->of[value].at);
}

/*
 * The 97.5th percentile of Student's t, by the Cornish-Fisher series about the normal one. That is
 * at most 0.8% low from 2 degrees on; below, the exact value for 1 errs on the safe side.
 */
static double student(double degrees)
{
    if (degrees < 1.999)
        return 12.706;
    return 1.95996 +
           (2.37227 + (2.82250 + (2.55585 + 1.58953 / degrees) / degrees) / degrees) / degrees;
}

struct vmt_change vmt_runs_change(const struct vmt_runs *const sides[2], enum vmt_value value,
                                  const uint32_t labels[2])
{
    struct vmt_change change = {0};
    double variance = 0, spread = 0;
    for (int side = 0; side < 2; side++) {
        const struct vmt_runs *runs = sides[side];
        if (labels[side] >= runs->of[value].count)
            continue;
        const struct vmt_moments *moments = &runs->of[value].at[labels[side]];
        double degrees = runs->count - 1;
        double of_mean = moments->squares / degrees / runs->count;
        *(side ? &change.after : &change.before) = (uint64_t)fmin(round(moments->mean), 0x1p63);
        change.intervals[side] = student(degrees) * sqrt(of_mean);
        variance += of_mean;
        spread += of_mean * of_mean / degrees;
    }
    /* Welch's test, which lets the sides differ in their spread and in their number of runs. */
    change.noise = variance > 0 ? student(variance * variance / spread) * sqrt(variance) : 0;
    return change;
}
