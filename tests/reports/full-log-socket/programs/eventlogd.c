// SPDX-License-Identifier: GPL-2.0
/* A syslog daemon that fills its own socket with complaints before it reads any. It gives that up after 6 s. */
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

int main(void)
{
	static const char complaint[] = "<43>eventlogd: unknown setting";
	struct sockaddr_un log = { AF_UNIX, "/dev/log" };
	struct timeval patience = { .tv_sec = 6 };
	int in = socket(AF_UNIX, SOCK_DGRAM, 0), out = socket(AF_UNIX, SOCK_DGRAM, 0);
	char line[1024];

	if (bind(in, (struct sockaddr *)&log, sizeof(log)) || connect(out, (struct sockaddr *)&log, sizeof(log)) ||
	    setsockopt(out, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) || daemon(0, 0))
		return 1;
	while (send(out, complaint, sizeof(complaint), 0) > 0)
		;
	while (recv(in, line, sizeof(line), 0) >= 0)
		;
	return 1;
}
