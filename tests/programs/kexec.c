// SPDX-License-Identifier: GPL-2.0
/* usage: kexec KERNEL INITRAMFS COMMAND_LINE: boots that kernel at once. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	int kernel = open(arguments[1], O_RDONLY), initramfs = open(arguments[2], O_RDONLY);

	if (syscall(SYS_kexec_file_load, kernel, initramfs, strlen(arguments[3]) + 1, arguments[3], 0L) == 0)
		reboot(RB_KEXEC);
	perror("kexec");
	return 1;
}
