#include "base/message.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdarg.h>
#include <unistd.h>

enum { SECOND = 1000000000 };

static int progress_width;

void vmt_progress(uint64_t done, uint64_t all)
{
    static uint64_t next_time;
    uint64_t now = vmt_nanoseconds(CLOCK_MONOTONIC);
    if (next_time == 0)
        next_time = now + SECOND;
    if (now < next_time || all == 0)
        return;
    next_time = now + SECOND / 10;
    if (!isatty(STDERR_FILENO))
        return;
    vmt_progress_clear();
    progress_width = fprintf(stderr, "vmtap: reading %s: %s", vmt_size(all).text,
                             vmt_percent((double)(done < all ? done : all), (double)all).text);
}

void vmt_progress_clear(void)
{
    if (progress_width > 0)
        fprintf(stderr, "\r%*s\r", progress_width, "");
    progress_width = 0;
}

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    char line[8192];
    vsnprintf(line, sizeof line, format, arguments);
    vmt_progress_clear();
    fflush(stdout);
    fputs("vmtap: ", stderr);
    vmt_write_text(stderr, VMT_AS_TERMINAL, line);
}

void vmt_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

int vmt_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return VMT_FAILURE;
}

int vmt_usage_error(const char *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fprintf(stderr, "; see vmtap %s%s--help\n", command ? command : "", command ? " " : "");
    return VMT_USAGE;
}
