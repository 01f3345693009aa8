// SPDX-License-Identifier: GPL-2.0
/* sleeper HOW [PATH | ADDRESS DATA]: waits for ever, in one of many ways. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/netlink.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static int must(int result)
{
	if (result < 0)
		err(1, NULL);
	return result;
}

static int internet(int type, int port, typeof(bind) act)
{
	struct sockaddr_in address = { AF_INET, htons(port), { inet_addr("127.7.8.9") } };
	int fd = must(socket(AF_INET, type, 0));

	must(act(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

/* A name that starts with @ is abstract. */
static int local(const char *name, typeof(bind) act)
{
	struct sockaddr_un address = { AF_UNIX };
	int fd = must(socket(AF_UNIX, SOCK_STREAM, 0));

	strcpy(address.sun_path, name);
	if (name[0] == '@')
		address.sun_path[0] = 0;
	must(act(fd, (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + strlen(name)));
	return fd;
}

static int listening(int fd)
{
	must(listen(fd, 1));
	return fd;
}

/* Returns a connection to itself at an address of either family, over which it has sent the data. */
static int having_sent(const char *host, const char *data)
{
	struct sockaddr_in v4 = { AF_INET, htons(8082) };
	struct sockaddr_in6 v6 = { AF_INET6, htons(8082) };
	void *address = inet_pton(AF_INET, host, &v4.sin_addr) == 1 ? (void *)&v4 : &v6;
	int family = address == &v4 ? AF_INET : AF_INET6, size = address == &v4 ? sizeof(v4) : sizeof(v6);
	int server = must(socket(family, SOCK_STREAM, 0)), client = must(socket(family, SOCK_STREAM, 0));

	if (family == AF_INET6 && inet_pton(AF_INET6, host, &v6.sin6_addr) != 1)
		errx(1, "%s is no address", host);
	must(bind(server, address, size));
	listening(server);
	must(connect(client, address, size));
	must(write(client, data, strlen(data)));
	must(read(must(accept(server, NULL, NULL)), (char[256]){}, 256));
	return client;
}

static int await(int fd)
{
	char byte;

	return must(read(fd, &byte, 1));
}

static int await_any(int first, int second)
{
	struct pollfd fds[] = { { first, POLLIN }, { second, POLLIN } };

	return must(poll(fds, 2, -1));
}

static int watching(int first, int second)
{
	struct epoll_event event = { EPOLLIN };
	int epoll = must(epoll_create1(0));

	must(epoll_ctl(epoll, EPOLL_CTL_ADD, first, &event));
	must(epoll_ctl(epoll, EPOLL_CTL_ADD, second, &event));
	return epoll;
}

#define WAY(name) if (!strcmp(argv[1], name))

int main(int argc, char **argv)
{
	struct flock whole = { .l_type = F_WRLCK };
	struct epoll_event event;
	const char *path = argv[2];
	int pair[2], word = 0;
	sigset_t signals;
	fd_set set;

	WAY("sleep") sleep(1000);
	WAY("pause") syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
	WAY("empty-select") select(0, NULL, NULL, NULL, NULL);
	WAY("child") must(fork()) ? wait(NULL) : pause();
	WAY("vfork") if (!vfork()) for (;;) pause();
	WAY("futex") syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL);
	WAY("signal") sigemptyset(&signals), sigsuspend(&signals);
	WAY("pipe") must(pipe(pair)), await(pair[0]);
	WAY("open") must(open(path, O_RDONLY));
	WAY("read") await(must(open(path, O_RDWR)));
	WAY("poll") await_any(must(open(path, O_RDWR)), -1);
	WAY("select") {
		word = must(open(path, O_RDWR));
		FD_ZERO(&set);
		FD_SET(word, &set);
		select(word + 1, &set, NULL, NULL, NULL);
	}
	WAY("drain") for (word = must(open(path, O_RDONLY));;) must(read(word, (char[8192]){}, 8192));
	WAY("flock") must(flock(open(path, O_RDWR), LOCK_EX)), must(flock(open(path, O_RDWR), LOCK_EX));
	WAY("fcntl") for (;;) must(fcntl(open(path, O_RDWR), F_OFD_SETLKW, &whole));
	WAY("poll-two") word = must(open(path, O_RDWR)), await_any(word, must(open("/dev/console", O_RDWR)));
	WAY("udp") internet(SOCK_DGRAM, 53, bind), await_any(internet(SOCK_DGRAM, 53, connect), -1);
	WAY("tcp") listening(internet(SOCK_STREAM, 8080, bind)), await(internet(SOCK_STREAM, 8080, connect));
	WAY("send") await(having_sent(path, argv[3]));
	WAY("accept") accept(listening(internet(SOCK_STREAM, 8081, bind)), NULL, NULL);
	WAY("unix") listening(local(path, bind)), await(local(path, connect));
	WAY("netlink") await(must(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)));
	WAY("epoll") {
		/* Another epoll of the same process must not count. */
		watching(internet(SOCK_DGRAM, 67, bind), internet(SOCK_DGRAM, 68, bind));
		epoll_wait(watching(must(open(path, O_RDWR)), must(timerfd_create(CLOCK_MONOTONIC, 0))), &event, 1, -1);
	}
	WAY("epoll-two") {
		word = must(open(path, O_RDWR));
		epoll_wait(watching(word, internet(SOCK_DGRAM, 123, bind)), &event, 1, -1);
	}
	WAY("timerfd") {
		word = must(timerfd_create(CLOCK_MONOTONIC, 0));
		must(timerfd_settime(word, 0, &(struct itimerspec){ .it_value = { 0, 100000000 } }, NULL));
		return await_any(word, -1) != 1;
	}
	WAY("keystroke") {
		must(openpty(&pair[0], &pair[1], NULL, NULL, NULL));
		if (!must(fork()))
			return await(pair[1]) != 1;
		usleep(300000);
		return write(pair[0], "\n", 1) != 1 || wait(&word) < 0 || word;
	}
#ifdef __x86_64__
	/* The 32-bit waitpid has the number of the 64-bit poll. */
	WAY("32-bit") asm volatile("int $0x80" : : "a"(7), "b"(-1), "c"(0), "d"(fork() ? 0 : pause()) : "memory");
#endif
	errx(1, "%s did not wait", argv[1]);
}
