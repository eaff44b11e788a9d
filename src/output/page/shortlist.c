#include "output/page/shortlist.h"

#include "profile/tree.h"

bool vmt_shortlist_weigh(struct vmt_shortlist *list, uint64_t key, uint32_t subkey, uint64_t weight)
{
    if (list->left_out)
        return vmt_map_get(&list->numbers, key, subkey);
    uint32_t number = vmt_map_number(&list->numbers, key, subkey);
    if (number == list->candidates.count)
        *VMT_APPEND(list->candidates) = (struct vmt_candidate){key, 0, subkey};
    vmt_add(&list->candidates.at[number].weight, weight);
    return number < VMT_SHORTLISTED;
}

static int by_weight(const void *left, const void *right)
{
    const struct vmt_candidate *one = left, *other = right;
    int order = vmt_compare(other->weight, one->weight);
    order = order ? order : vmt_compare(one->key, other->key);
    return order ? order : vmt_compare(one->subkey, other->subkey);
}

bool vmt_shortlist_close(struct vmt_shortlist *list)
{
    struct vmt_candidate *all = list->candidates.at;
    if (list->candidates.count <= VMT_SHORTLISTED)
        return false;
    qsort(all, list->candidates.count, sizeof *all, by_weight);
    free(list->numbers.slots);
    list->numbers = (struct vmt_map){0};
    for (size_t at = 0; at < VMT_SHORTLISTED; at++)
        vmt_map_set(&list->numbers, all[at].key, all[at].subkey, 1);
    list->left_out = list->candidates.count - VMT_SHORTLISTED;
    return true;
}

void vmt_shortlist_clear(struct vmt_shortlist *list)
{
    free(list->candidates.at);
    free(list->numbers.slots);
}
