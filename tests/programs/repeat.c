// SPDX-License-Identifier: GPL-2.0
/* usage: repeat TIMES [FILE]: calls getppid(2), or writes to FILE as echo does. Prints the nanoseconds of each. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int count, char **arguments)
{
	static const char marker[] = "rc:starting sshd\n";
	long times = atol(arguments[1]);
	double start = now();

	for (long done = 0; done < times; done++) {
		if (count == 2) {
			syscall(SYS_getppid);
			continue;
		}
		int file = open(arguments[2], O_WRONLY | O_CREAT | O_TRUNC, 0666);

		if (write(file, marker, sizeof(marker) - 1) < 0) {
			perror(arguments[2]);
			return 1;
		}
		close(file);
	}
	printf("%.0f\n", (now() - start) / times);
	return 0;
}
