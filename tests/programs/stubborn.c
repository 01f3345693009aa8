// SPDX-License-Identifier: GPL-2.0
/*
 * usage: stubborn FILE [busy]: outlives SIGTERM, and keeps in FILE the milliseconds since it came.
 * A busy one also floods the trace with waits and processes meanwhile.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile long asked;

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static void on_term(int signal)
{
	if (!asked)
		asked = now();
}

int main(int count, char **arguments)
{
	char text[16];
	int file;

	signal(SIGTERM, on_term);
	signal(SIGHUP, SIG_IGN);
	/* Tests take the file as the sign that the handler is set. */
	file = open(arguments[1], O_WRONLY | O_CREAT, 0644);
	for (long round = 0;; round++) {
		usleep(count > 2 && asked ? 2000 : 5000);
		if (!asked)
			continue;
		if (pwrite(file, text, sprintf(text, "%9ld\n", now() - asked), 0) < 0)
			return 1;
		if (count > 2 && round % 10 == 0 && (fork() == 0 || wait(NULL) < 0))
			_exit(0);
	}
}
