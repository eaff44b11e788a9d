#include "serve/access.h"

#include "base/caller.h"
#include "base/memory.h"
#include "base/message.h"

#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

static int make_password(struct vmt_access *access)
{
    unsigned char bytes[16];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return vmt_error("cannot make up a password: %s; use --password-file", strerror(errno));
    for (size_t at = 0; at < sizeof bytes; at++)
        snprintf(access->password + 2 * at, 3, "%02x", bytes[at]);
    return 0;
}

/* Scrapers read the same file, and leave out the white space around it. */
static int read_password(struct vmt_access *access, const char *path)
{
    char text[VMT_MAX_PASSWORD + 3];
    vmt_act_as_caller();
    FILE *file = fopen(path, "re");
    vmt_act_as_self();
    size_t size = file ? fread(text, 1, sizeof text, file) : 0;
    int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (error)
        return vmt_error("cannot read %s: %s", path, strerror(error));
    const char *start = text;
    const char *end = text + size;
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    if (start == end)
        return vmt_error("%s holds no password, and vmtap serve always asks for one", path);
    if (size == sizeof text || end - start > VMT_MAX_PASSWORD)
        return vmt_error("%s is longer than a password's limit of 1,024 bytes", path);
    if (end - start >= 3 && !memcmp(start, "\xef\xbb\xbf", 3))
        return vmt_error("%s begins with a byte order mark; save it without one", path);
    for (const char *at = start; at < end; at++)
        if (iscntrl((unsigned char)*at))
            return vmt_error("%s must hold one line of text: the password alone", path);
    memcpy(access->password, start, (size_t)(end - start));
    return 0;
}

static void describe(struct vmt_access *access)
{
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } bound = {0};
    socklen_t size = sizeof bound;
    char host[64] = "";
    char port[8] = "";
    if (getsockname(access->socket, &bound.any, &size) == 0)
        getnameinfo(&bound.any, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    bool six = bound.any.sa_family == AF_INET6;
    snprintf(access->address, sizeof access->address, six ? "[%s]:%s" : "%s:%s", host, port);
    access->is_loopback = six ? IN6_IS_ADDR_LOOPBACK(&bound.six.sin6_addr)
                              : ntohl(bound.four.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static int listen_on(const struct addrinfo *place)
{
    int made = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (made < 0)
        return -1;
    if (setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(made, place->ai_addr, place->ai_addrlen) == 0 && listen(made, SOMAXCONN) == 0)
        return made;
    int error = errno;
    close(made);
    errno = error;
    return -1;
}

/* Takes `PORT`, `:PORT`, `HOST:PORT` and `[HOST]:PORT`. */
static int open_socket(struct vmt_access *access, const char *address)
{
    const char *colon = strrchr(address, ':');
    const char *port = colon ? colon + 1 : address;
    size_t length = colon ? (size_t)(colon - address) : 0;
    bool bracketed = length > 2 && address[0] == '[' && colon[-1] == ']';
    if (!*port || port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > UINT16_MAX ||
        (!bracketed && memchr(address, ':', length)))
        return vmt_usage_error("serve", "--listen takes PORT, HOST:PORT or [IPV6]:PORT, not \"%s\"",
                               address);
    char *host = vmt_copy_text(address + bracketed, bracketed ? length - 2 : length);
    struct addrinfo *places;
    int error = getaddrinfo(*host ? host : "127.0.0.1", port,
                            &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places);
    free(host);
    if (error)
        return vmt_error("cannot listen on %s: %s", address, gai_strerror(error));
    /* Only the next family is worth a try: a port that is taken would lead clients to another. */
    for (const struct addrinfo *place = places; place; place = place->ai_next) {
        error = (access->socket = listen_on(place)) < 0 ? errno : 0;
        if (error != EAFNOSUPPORT && error != EADDRNOTAVAIL)
            break;
    }
    freeaddrinfo(places);
    if (error)
        return vmt_error("cannot listen on %s: %s; choose another with --listen", address,
                         strerror(error));
    describe(access);
    return 0;
}

int vmt_access_open(struct vmt_access *access, const char *address, const char *password_file)
{
    *access = (struct vmt_access){.socket = -1};
    int status = password_file ? read_password(access, password_file) : make_password(access);
    return status ? status : open_socket(access, address);
}

bool vmt_access_admits(const struct vmt_access *access, const char *user, const char *password)
{
    char given[sizeof access->password] = "";
    volatile unsigned char differences = 0;
    if (!user || !password || strlen(password) > VMT_MAX_PASSWORD)
        return false;
    memcpy(given, password, strlen(password) + 1);
    for (size_t at = 0; at < sizeof given; at++)
        differences |= (unsigned char)(given[at] ^ access->password[at]);
    return !differences && !strcmp(user, "vmtap");
}
