#include "cli/input_progress.h"

#include "output/text.h"

#include <stdbool.h>
#include <time.h>
#include <unistd.h>

static double next_time;
static int shown_width;

void cli_progress(uint64_t done, uint64_t all)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    if (next_time == 0)
        next_time = now + 1;
    if (now < next_time || all == 0)
        return;
    next_time = now + 0.1;
    if (!isatty(STDERR_FILENO))
        return;
    cli_progress_clear();
    shown_width = fprintf(stderr, "vmtap: reading %s: %s", vmt_size(all).text,
                          vmt_percent((double)(done < all ? done : all), (double)all).text);
}

void cli_progress_clear(void)
{
    if (shown_width > 0)
        fprintf(stderr, "\r%*s\r", shown_width, "");
    shown_width = 0;
}
