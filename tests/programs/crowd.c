// SPDX-License-Identifier: GPL-2.0
/*
 * usage: crowd threads COUNT           a daemon with so many idle threads
 *        crowd processes COUNT SECONDS daemons that each go on for so long after SIGTERM
 * It returns once they are all there.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *idle(void *unused)
{
	while (pause())
		;
	return NULL;
}

int main(int count, char **arguments)
{
	long size = atol(arguments[2]);
	int ready[2], signal;
	pthread_t thread;
	sigset_t term;
	char byte;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	if (pipe(ready))
		return 1;
	if (!strcmp(arguments[1], "threads")) {
		if (fork() == 0) {
			while (size--)
				pthread_create(&thread, NULL, idle, NULL);
			close(ready[1]);
			idle(NULL);
		}
	} else {
		sigprocmask(SIG_BLOCK, &term, NULL);
		while (size--) {
			pid_t child = fork();

			if (child < 0)
				return 1;
			if (child == 0) {
				close(ready[1]);
				sigwait(&term, &signal);
				return sleep(atoi(arguments[3]));
			}
		}
	}
	close(ready[1]);
	return read(ready[0], &byte, 1);
}
