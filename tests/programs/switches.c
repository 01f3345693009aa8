// SPDX-License-Identifier: GPL-2.0
/*
 * usage: switches TIMES [batch]: passes a byte between two processes. Prints the nanoseconds of each round trip.
 * In a batch neither preempts the other, so each round trip is two wake-ups.
 */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	long times = atol(arguments[1]);
	struct timespec start, end;
	int there[2], back[2];
	char byte = 0;

	if (count > 2 && sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }))
		return 1;
	if (pipe(there) || pipe(back))
		return 1;
	if (fork() == 0) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		return 0;
	}
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long done = 0; done < times; done++)
		if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
			return 1;
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.0f\n", ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / times);
	return 0;
}
