// SPDX-License-Identifier: GPL-2.0
/* usage: load MODULE PARAMETERS: makes one attempt to load a module, and prints the error if it fails. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	if (syscall(SYS_finit_module, open(arguments[1], O_RDONLY), arguments[2], 0) == 0)
		return 0;
	printf("%m\n");
	return 1;
}
