// SPDX-License-Identifier: GPL-2.0
/* A daemon whose child closes every descriptor that its limit allows, while the parent waits 6 s to hear from it. */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	long limit = sysconf(_SC_OPEN_MAX);
	int ready[2];

	if (pipe(ready))
		return 2;
	if (fork()) {
		if (poll(&(struct pollfd){ .fd = ready[0], .events = POLLIN }, 1, 6000) == 1)
			return 0;
		fprintf(stderr, "no word from the child, which has %ld descriptors to close\n", limit);
		return 1;
	}
	for (long fd = ready[1] + 1; fd < limit; fd++)
		close(fd);
	if (write(ready[1], "", 1) != 1)
		return 2;
	pause();
}
