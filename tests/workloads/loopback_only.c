/* Preloaded into a server that has no option for its address, keeps it on the loopback. */
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, __CONST_SOCKADDR_ARG given, socklen_t size)
{
    const struct sockaddr *address = given.__sockaddr__;
    if (address->sa_family == AF_INET) {
        struct sockaddr_in local = *given.__sockaddr_in__;
        inet_pton(AF_INET, "127.0.0.1", &local.sin_addr);
        return (int)syscall(SYS_bind, fd, &local, size);
    }
    if (address->sa_family == AF_INET6) {
        struct sockaddr_in6 local = *given.__sockaddr_in6__;
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &local.sin6_addr);
        return (int)syscall(SYS_bind, fd, &local, size);
    }
    return (int)syscall(SYS_bind, fd, address, size);
}
