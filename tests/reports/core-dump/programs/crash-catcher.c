// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's helper for core dumps. It reads none before its collector answers, and the collector's socket, which
 * `crash-catcher listen` keeps, has no service behind it in a shutdown.
 */
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	struct sockaddr_un collector = { AF_UNIX, "/run/collector.socket" };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	char answer;

	if (count > 1)
		return bind(fd, (struct sockaddr *)&collector, sizeof(collector)) || listen(fd, 1) || pause();
	return connect(fd, (struct sockaddr *)&collector, sizeof(collector)) || read(fd, &answer, 1) != 1;
}
