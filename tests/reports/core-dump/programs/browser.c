// SPDX-License-Identifier: GPL-2.0
/* Crashes when it is asked to stop, with more memory than a pipe holds. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char pages[1 << 20];

static void stop(int signal)
{
	abort();
}

int main(void)
{
	signal(SIGTERM, stop);
	memset(pages, 1, sizeof(pages));
	for (;;)
		pause();
}
