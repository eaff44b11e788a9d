/*
 * Sharing the records of one continuous attach among the profiles that are being scraped.
 *
 * A window takes what falls between two times, by the records' own times, so it waits for those
 * that are still on their way. Allocations are also added up from the start. Times here are those
 * of this command's monotonic clock.
 */
#ifndef VMT_SERVE_SCRAPES_H
#define VMT_SERVE_SCRAPES_H

#include "attach/listen.h"
#include "serve/tally.h"

enum vmt_scraped { VMT_SCRAPE_CPU, VMT_SCRAPE_WALL, VMT_SCRAPE_ALLOCS, VMT_SCRAPE_HEAP };

struct vmt_scrapes;
struct vmt_scrape_window;

/* Fills in `listener`, for vmt_listen(). */
struct vmt_scrapes *vmt_scrapes_new(uint64_t interval, struct vmt_listener *listener);
void vmt_scrapes_free(struct vmt_scrapes *scrapes);

size_t vmt_scrapes_processes(const struct vmt_scrapes *scrapes);
/* False if processes are attached, and none of them records allocations. */
bool vmt_scrapes_have_allocations(const struct vmt_scrapes *scrapes);
/* The least end of an open window, which may be past; or UINT64_MAX. */
uint64_t vmt_scrapes_next_end(const struct vmt_scrapes *scrapes);

/* Begins now. */
struct vmt_scrape_window *vmt_window_open(struct vmt_scrapes *scrapes, enum vmt_scraped what,
                                          uint64_t duration);
void vmt_window_close(struct vmt_scrapes *scrapes, struct vmt_scrape_window *window);
/* Whether it has ended, and its records have all come or are not worth waiting for. */
bool vmt_window_is_full(const struct vmt_scrapes *scrapes, const struct vmt_scrape_window *window);

/* Each writes gzipped pprof: the window up to now, or the allocations from the start. */
void vmt_write_window(const struct vmt_scrapes *scrapes, struct vmt_scrape_window *window,
                      FILE *out);
void vmt_write_allocations(struct vmt_scrapes *scrapes, enum vmt_scraped what, FILE *out);

#endif
