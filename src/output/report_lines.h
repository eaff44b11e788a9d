/* The view that shows a function's source with the time of each line. */
#ifndef VMT_OUTPUT_REPORT_LINES_H
#define VMT_OUTPUT_REPORT_LINES_H

#include "output/report.h"

vmt_write_report vmt_report_lines;

#endif
