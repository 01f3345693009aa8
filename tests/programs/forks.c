// SPDX-License-Identifier: GPL-2.0
/* usage: forks TIMES [PROGRAM]: forks and waits, with an exec of "PROGRAM 0" in each child. Prints the nanoseconds of each. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	long times = atol(arguments[1]);
	struct timespec start, end;

	if (times == 0)
		return 0;
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long done = 0; done < times; done++) {
		if (fork() == 0) {
			close(1);
			if (count > 2)
				execl(arguments[2], arguments[2], "0", NULL);
			_exit(0);
		}
		wait(NULL);
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.0f\n", ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / times);
	return 0;
}
