/*
 * An engine with no language: each line of its input is one call of <vmtap.h>, sound or not.
 * A line is a verb, up to three numbers, and a text. It has no walker.
 */
#include <vmtap.h>

#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct vmtap_context contexts[4];
static struct vmtap_context *context = contexts;

static char line[1024];
static const char *verb, *text;
static uint64_t first, second, third;

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int is(const char *word)
{
    return strcmp(verb, word) == 0;
}

/* Labels and names are never freed, but stay reachable. */
static const char *keep(const char *kept)
{
    static const char *volatile all[1 << 16];
    static size_t count;
    return all[count++ % (1 << 16)] = kept;
}

static int act_on_stack(void)
{
    if (is("entry"))
        vmtap_function_entry(context, first, second, third, keep(vmtap_label_new(text, NULL, 0)));
    else if (is("return"))
        vmtap_function_return(context, first, second, third);
    else if (is("unwind"))
        vmtap_function_unwind(context, first, second);
    else if (is("switch"))
        vmtap_thread_switch(context, first, second, (enum vmtap_switch)third);
    else if (is("begin"))
        vmtap_execute_begin(context, 1, text);
    else if (is("end"))
        vmtap_execute_end(context, 1, text);
    else
        return 0;
    return 1;
}

static int act_on_spans(void)
{
    if (is("pause"))
        vmtap_gc_begin(context, 1, first, text, second);
    else if (is("pause-end"))
        vmtap_gc_end(context, 1, first, text, second);
    else if (is("phase"))
        vmtap_gc_phase_begin(context, !second, first, text, (int)second);
    else if (is("phase-end"))
        vmtap_gc_phase_end(context, !second, first, text, (int)second);
    else if (is("compile"))
        vmtap_compile_begin(context, 1, text);
    else if (is("compile-end"))
        vmtap_compile_end(context, 1, text, 0);
    else if (is("task-schedule"))
        vmtap_task_schedule(context, 1, first, text);
    else if (is("task"))
        vmtap_task_begin(context, 1, first, text);
    else if (is("task-end"))
        vmtap_task_end(context, 1, first, text);
    else
        return 0;
    return 1;
}

static void *play(void *unused);

static int act_otherwise(void)
{
    if (is("new")) {
        context = &contexts[first % 4];
        vmtap_context_new(context, 1, keep(strdup(text)), NULL, 0);
    } else if (is("use")) {
        context = &contexts[first % 4];
    } else if (is("free")) {
        vmtap_context_free(context, 1);
    } else if (is("spin")) {
        double end = seconds(CLOCK_MONOTONIC) + (double)first / 1000;
        while (seconds(CLOCK_MONOTONIC) < end)
            vmtap_poll(context, 1);
    } else if (is("thread")) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, play, NULL) == 0)
            pthread_join(thread, NULL);
    } else if (is("leave")) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, play, NULL) == 0)
            pthread_exit(NULL);
    } else if (is("fork")) {
        /* Both go on with the input that is buffered, the child first. */
        if (fork() > 0)
            wait(NULL);
    } else if (is("say")) {
        puts(text);
        fflush(stdout);
    } else {
        return 0;
    }
    return 1;
}

static void *play(void *unused)
{
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line + strcspn(line, " \n");
        line[strcspn(line, "\n")] = '\0';
        if (*rest)
            *rest++ = '\0';
        verb = line;
        first = strtoull(rest, &rest, 10);
        second = strtoull(rest, &rest, 10);
        third = strtoull(rest, &rest, 10);
        text = rest + strspn(rest, " ");
        if (!act_on_stack() && !act_on_spans() && !act_otherwise()) {
            fprintf(stderr, "actor: there is no verb %s\n", verb);
            exit(2);
        }
    }
    return unused;
}

int main(void)
{
    return play(NULL) != NULL;
}
