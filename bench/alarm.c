/*
 * The least that a sampler by timer signal can cost: a handler that only counts, at 10 kHz.
 * Lua loads the two functions with package.loadlib.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

int alarm_start(void *lua);
int alarm_stop(void *lua);

static volatile sig_atomic_t signals;

static void count(int number)
{
    (void)number;
    signals++;
}

int alarm_start(void *lua)
{
    (void)lua;
    signals = 0;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    return 0;
}

/* Leaves the number of signals in the file `signals`. */
int alarm_stop(void *lua)
{
    (void)lua;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    FILE *file = fopen("signals", "w");
    if (file) {
        fprintf(file, "%d\n", (int)signals);
        fclose(file);
    }
    return 0;
}
