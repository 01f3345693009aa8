// SPDX-License-Identifier: GPL-2.0
/* The POWER guest's only program, built with the kernel's nolibc. It makes branches whose addresses it knows. */

extern char there[], back_again[], from_here[], from_there[];

/* Two known branches, over and over. */
static __attribute__((noinline)) void bounce(long times)
{
	asm volatile("mtctr %0\n"
		     ".globl from_here, there, from_there, back_again\n"
		     "back_again: nop\n"
		     "from_here: b there\n"
		     "trap\n"
		     "there: nop\n"
		     "from_there: bdnz back_again\n" : : "r"(times) : "ctr");
}

static void put(const char *path, const char *text)
{
	int file = open(path, O_WRONLY);

	if (write(file, text, strlen(text)) < 0)
		printf("failed: %s to %s: %d\n", text, path, errno);
	close(file);
}

static void show(const char *heading, const char *path)
{
	int file = open(path, O_RDONLY);
	char buffer[4096];
	ssize_t length;

	printf("== %s\n", heading);
	while ((length = read(file, buffer, sizeof(buffer))) > 0)
		write(1, buffer, length);
	close(file);
}

static void bounce_on(int cpu)
{
	unsigned long mask = 1UL << cpu;

	syscall(__NR_sched_setaffinity, 0, sizeof(mask), &mask);
	bounce(20000000);
}

#define KNOB(name) "/sys/kernel/boottrace/ktrace/" name
#define SECOND_CPU "/sys/devices/system/cpu/cpu1/online"

int main(void)
{
	mount("proc", "/proc", "proc", 0, NULL);
	mount("sysfs", "/sys", "sysfs", 0, NULL);
	put(SECOND_CPU, "0");
	if (syscall(__NR_finit_module, open("/boottrace.ko", O_RDONLY), "branches=all ktrace_buffer_size=64", 0))
		printf("failed: insmod: %d\n", errno);
	printf("== known\n%lx %lx\n%lx %lx\n", (long)from_here, (long)there, (long)from_there, (long)back_again);
	show("one cpu", KNOB("status"));

	put(SECOND_CPU, "1");
	show("two cpus", KNOB("status"));
	put(KNOB("stop"), "+*sys_getppid");
	put(KNOB("state"), "on");
	bounce_on(0);
	bounce_on(1);
	syscall(__NR_getppid);
	show("stopped", "/proc/boottrace/branches");
	bounce_on(0);
	show("still stopped", "/proc/boottrace/branches");

	put(KNOB("state"), "begin");
	put(SECOND_CPU, "0");
	bounce_on(0);
	show("resumed", "/proc/boottrace/branches");
	printf("== panic\n");
	sleep(1);
	put("/proc/sysrq-trigger", "c");
	return 1;
}
