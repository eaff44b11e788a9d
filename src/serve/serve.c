/*
 * The HTTP side. One thread steps the attach and runs the server in turns. A request for a window
 * is suspended until that is full, and is then handled a second time.
 */
#include "serve/serve.h"

#include "base/clock.h"
#include "base/message.h"
#include "base/text.h"
#include "serve/access.h"
#include "serve/scrapes.h"

#include <microhttpd.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)

enum { MAX_CONNECTIONS = 64, MAX_WINDOWS = 16, IDLE_SECONDS = 30 };
enum { DEFAULT_SECONDS = 30, MAX_SECONDS = 600 };

static const struct endpoint {
    const char *path;
    enum vmt_scraped what;
} endpoints[] = {
    {"/debug/pprof/profile", VMT_SCRAPE_CPU}, {"/debug/pprof/wall", VMT_SCRAPE_WALL},
    {"/debug/fgprof", VMT_SCRAPE_WALL},       {"/debug/pprof/allocs", VMT_SCRAPE_ALLOCS},
    {"/debug/pprof/heap", VMT_SCRAPE_HEAP},
};

static const char index_text[] = "/debug/pprof/profile?seconds=N   CPU time\n"
                                 "/debug/pprof/wall?seconds=N      wall time; also /debug/fgprof\n"
                                 "/debug/pprof/allocs              allocations since the start\n"
                                 "/debug/pprof/heap                those that are still live\n";

/* A request that waits for its window. */
struct client {
    struct MHD_Connection *connection; /* NULL in a free place */
    struct vmt_scrape_window *window;
    bool suspended, gone;
};

struct server {
    struct vmt_access access;
    struct vmt_scrapes *scrapes;
    struct MHD_Daemon *daemon;
    struct client clients[MAX_WINDOWS];
    bool ending;
};

static size_t count_clients(const struct server *server)
{
    size_t count = 0;
    for (size_t at = 0; at < MAX_WINDOWS; at++)
        count += server->clients[at].connection != NULL;
    return count;
}

/* Takes `body` over. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, char *body,
                               size_t size, const char *type)
{
    struct MHD_Response *response =
        vmt_must(MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE));
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    /* With this, `go tool pprof` shows the text of an error. */
    MHD_add_response_header(response, "X-Go-Pprof", "1");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET");
    /* A scraper that kept its connection would hold one of few places while it does nothing. */
    MHD_add_response_header(response, "Connection", "close");
    enum MHD_Result result = status == MHD_HTTP_UNAUTHORIZED
                                 ? MHD_queue_basic_auth_fail_response(connection, "vmtap", response)
                                 : MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* Takes `text` over. */
static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned status, char *text)
{
    return respond(connection, status, text, strlen(text), "text/plain; charset=utf-8");
}

static enum MHD_Result send_profile(struct server *server, struct MHD_Connection *connection,
                                    struct vmt_scrape_window *window, enum vmt_scraped what)
{
    char *body;
    size_t size;
    FILE *out = vmt_must(open_memstream(&body, &size));
    if (window)
        vmt_write_window(server->scrapes, window, out);
    else
        vmt_write_allocations(server->scrapes, what, out);
    if (ferror(out) | fclose(out))
        vmt_out_of_memory();
    return respond(connection, MHD_HTTP_OK, body, size, "application/octet-stream");
}

static bool is_admitted(const struct server *server, struct MHD_Connection *connection)
{
    char *password = NULL;
    char *user = MHD_basic_auth_get_username_password(connection, &password);
    bool admitted = vmt_access_admits(&server->access, user, password);
    MHD_free(user);
    MHD_free(password);
    return admitted;
}

static enum MHD_Result begin_scrape(struct server *server, struct MHD_Connection *connection,
                                    enum vmt_scraped what, void **state)
{
    const char *text = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "seconds");
    unsigned long seconds = text ? strtoul(text, NULL, 10) : DEFAULT_SECONDS;
    if ((text && text[strspn(text, "0123456789")]) || seconds < 1 || seconds > MAX_SECONDS)
        return send_text(connection, MHD_HTTP_BAD_REQUEST,
                         vmt_format("seconds must be a whole number from 1 to %d\n", MAX_SECONDS));
    if (what >= VMT_SCRAPE_ALLOCS && !vmt_scrapes_have_allocations(server->scrapes))
        return send_text(connection, MHD_HTTP_NOT_FOUND,
                         vmt_format("this attach records no allocations; see --alloc\n"));
    if (what >= VMT_SCRAPE_ALLOCS && !text)
        return send_profile(server, connection, NULL, what);
    if (what == VMT_SCRAPE_HEAP)
        return send_text(connection, MHD_HTTP_BAD_REQUEST,
                         vmt_format("heap is of one instant; allocs takes seconds\n"));
    if (server->ending)
        return send_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
                         vmt_format("vmtap serve is ending\n"));
    for (struct client *client = server->clients; client < server->clients + MAX_WINDOWS;
         client++) {
        if (client->connection)
            continue;
        *client =
            (struct client){.connection = connection,
                            .window = vmt_window_open(server->scrapes, what, seconds * SECOND),
                            .suspended = true};
        *state = client;
        MHD_suspend_connection(connection);
        return MHD_YES;
    }
    return send_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
                     vmt_format("%d profiles are under way, which is the limit\n", MAX_WINDOWS));
}

static enum MHD_Result handle(void *data, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body,
                              size_t *body_size, /* NOLINT(readability-non-const-parameter) */
                              void **state)
{
    struct server *server = data;
    const struct client *client = *state;
    (void)version, (void)body, (void)body_size;
    if (client)
        return client->gone ? MHD_NO : send_profile(server, connection, client->window, 0);
    if (!is_admitted(server, connection))
        return send_text(connection, MHD_HTTP_UNAUTHORIZED,
                         vmt_format("this takes the user vmtap and its password\n"));
    if (strcmp(method, "GET") != 0)
        return send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
                         vmt_format("only GET is served\n"));
    for (size_t at = 0; at < sizeof endpoints / sizeof *endpoints; at++)
        if (!strcmp(path, endpoints[at].path))
            return begin_scrape(server, connection, endpoints[at].what, state);
    if (strcmp(path, "/") != 0 && strcmp(path, "/debug/pprof/") != 0)
        return send_text(connection, MHD_HTTP_NOT_FOUND,
                         vmt_format("there is no such profile; these are served:\n%s", index_text));
    return send_text(connection, MHD_HTTP_OK,
                     vmt_format("%s\nprocesses: %zu\nprofiles under way: %zu\n", index_text,
                                vmt_scrapes_processes(server->scrapes), count_clients(server)));
}

static void end_request(void *data, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode why)
{
    struct server *server = data;
    struct client *client = *state;
    (void)connection, (void)why;
    if (!client)
        return;
    vmt_window_close(server->scrapes, client->window);
    *client = (struct client){0};
    *state = NULL;
}

/* The library does not watch a connection that is suspended. */
static bool has_hung_up(struct MHD_Connection *connection)
{
    struct pollfd watched = {
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        POLLRDHUP, 0};
    return poll(&watched, 1, 0) > 0;
}

/* Does what is due, and returns when to come back at the latest. */
static uint64_t run(struct server *server)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;
    for (struct client *client = server->clients; client < server->clients + MAX_WINDOWS;
         client++) {
        if (!client->suspended)
            continue;
        client->gone = has_hung_up(client->connection);
        if (client->gone || server->ending || vmt_window_is_full(server->scrapes, client->window)) {
            client->suspended = false;
            MHD_resume_connection(client->connection);
        }
    }
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &milliseconds) != MHD_YES || milliseconds > 1000)
        milliseconds = 1000;
    uint64_t now = vmt_nanoseconds(CLOCK_MONOTONIC);
    uint64_t deadline = now + milliseconds * (SECOND / 1000);
    uint64_t end = vmt_scrapes_next_end(server->scrapes);
    end = end > now ? end : now + SECOND / 50;
    return end < deadline ? end : deadline;
}

/* Those who wait get what their windows have so far. */
static void answer_the_rest(struct server *server, int events)
{
    uint64_t deadline = vmt_nanoseconds(CLOCK_MONOTONIC) + 2 * SECOND;
    server->ending = true;
    for (run(server); count_clients(server) && vmt_nanoseconds(CLOCK_MONOTONIC) < deadline;
         run(server))
        poll(&(struct pollfd){events, POLLIN, 0}, 1, 10);
}

static void announce(const struct vmt_access *access, bool made_up)
{
    if (made_up)
        vmt_note("the user is vmtap, and the password is %s", access->password);
    if (!access->is_loopback)
        vmt_note("warning: HTTP carries the password and the profiles unencrypted");
    vmt_note("serving http://%s/debug/pprof/", access->address);
}

static int serve(struct server *server, struct vmt_group *group, bool made_up)
{
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, handle, server,
        MHD_OPTION_LISTEN_SOCKET, server->access.socket, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_NOTIFY_COMPLETED, end_request, server, MHD_OPTION_END);
    if (!server->daemon) {
        vmt_group_close(group);
        return vmt_error("libmicrohttpd cannot serve on %s", server->access.address);
    }
    int events = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    announce(&server->access, made_up);
    while (vmt_group_step(group, events, run(server)))
        continue;
    int status = vmt_group_close(group);
    answer_the_rest(server, events);
    MHD_stop_daemon(server->daemon);
    return status;
}

int vmt_serve(const struct vmt_serve_options *options)
{
    struct server server = {0};
    struct vmt_listener listener;
    int status = vmt_access_open(&server.access, options->address, options->password_file);
    if (status)
        return status;
    signal(SIGPIPE, SIG_IGN);
    server.scrapes = vmt_scrapes_new(options->attach.recording.interval_ns, &listener);
    struct vmt_group *group = vmt_listen(&options->attach, &listener);
    status = group ? serve(&server, group, !options->password_file) : VMT_FAILURE;
    if (!group)
        close(server.access.socket);
    vmt_scrapes_free(server.scrapes);
    return status;
}
