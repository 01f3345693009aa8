// SPDX-License-Identifier: GPL-2.0
/*
 * usage: stress SEED RECORDS ROUNDS markers|topics
 *
 * Each round loads boottrace.ko, has bt_writer write its share of RECORDS while other threads do
 * everything else that can be done to the module, compares the counts, and unloads it under them.
 * It prints `name value` lines. SEED picks each thread's operations and pauses.
 * Markers go to the tables of fixed size. Topics go to buffers that grow, are thinned, and are replaced.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KNOB(name) "/sys/kernel/boottrace/" name
#define WRITER(name) "/sys/module/bt_writer/parameters/" name
#define LENGTH(array) (sizeof(array) / sizeof(*(array)))
#define BATCH 2000
#define PATIENCE_SECONDS 120

#define COUNTS(X) X(written) X(accounted) X(checked) X(torn) X(seen_task) X(seen_irq) X(seen_nmi) X(reads) X(resets) \
	X(resizes) X(phase_changes) X(probe_changes) X(hotplugs) X(target_unloads) X(unloads) X(forks) X(miscounted_rounds) \
	X(in_buffers) X(given_up)
#define DECLARE(name) static atomic_long name;
COUNTS(DECLARE)

static atomic_long batches_left;
static time_t patience_ends;
static bool topics;
/* Held for reading by whatever changes the counts, and for writing while they are compared or the module is away. */
static pthread_rwlock_t counting = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static bool put(const char *path, const char *format, long value)
{
	int file = open(path, O_WRONLY | O_CLOEXEC);
	bool done = file >= 0 && dprintf(file, format, value) > 0;

	close(file);
	return done;
}

static void run(const char *command)
{
	if (system(command)) {
		printf("failed: %s\n", command);
		exit(1);
	}
}

static void pause_up_to(unsigned int *seed, int ms)
{
	usleep(rand_r(seed) % (ms * 1000));
}

/* A record is its context's name, and a text that follows from a number that gives the same context. */
static void check(const char *name, const char *text)
{
	static const char *const contexts[] = { "task", "irq", "nmi" };
	atomic_long *const seen[] = { &seen_task, &seen_irq, &seen_nmi };
	unsigned long n = strtoul(text, NULL, topics ? 16 : 10);
	char whole[160];
	int length = topics ? sprintf(whole, "%lx %x%.*s", n, ~(unsigned int)n, (int)(n % 32), "...............................") :
			      sprintf(whole, "%lu %lu %lu %lu %lu %lu", n, n, n, n, n, n);

	if (!strncmp(text, "reset: ", 7))
		return;
	checked++;
	if (!strcmp(name, contexts[n % 3]) && !strncmp(text, whole, length) && strchr("\" ", text[length])) {
		++*seen[n % 3];
		return;
	}
	torn++;
	fprintf(stderr, "torn: %s: %s", name, text);
}

static void read_events(unsigned int *seed)
{
	FILE *file = fopen("/proc/boottrace/events", "re");
	char line[512], name[64];
	int text;

	while (file && fgets(line, sizeof(line), file)) {
		const char *marker = strstr(line, topics ? " leave name=" : " marker process=") ?: strstr(line, " enter name=");

		/* An unload may cut the last line. */
		if (marker && strchr(line, '\n')) {
			text = 0;
			sscanf(marker, topics ? " %*s name=\"%63[^:]:%n" : " marker process=\"%63[^\"]\" text=\"%n", name, &text);
			check(text ? name : "?", marker + text);
		}
	}
	reads += file && !fclose(file);
	pause_up_to(seed, 50);
}

static void read_log(unsigned int *seed)
{
	FILE *file = fopen(rand_r(seed) % 2 ? KNOB("log") : "/proc/boottrace/log", "re");
	char line[512], name[64];
	int text;

	while (file && fgets(line, sizeof(line), file)) {
		bool is_row = strchr(line, '\n') && sscanf(line, "%*u %*u %*u %63s %n", name, &text) == 1;

		if (is_row && strcmp(name, "kernel") && !strstr(line, " start ") && !strstr(line, " done "))
			check(name, line + text);
	}
	reads += file && !fclose(file);
	pause_up_to(seed, 50);
}

static void change_tables(unsigned int *seed)
{
	int choice = rand_r(seed) % 16;

	pthread_rwlock_rdlock(&counting);
	if (topics)
		/* Each shutdown has new buffers, which start small. */
		phase_changes += choice < 2 ? put(KNOB("runtrace"), "\n", 0) + put(KNOB("shuttrace"), "\n", 0) : 0;
	else if (choice < 7)
		resets += put(KNOB("reset"), "\n", 0);
	else if (choice < 15)
		/* In the smallest tables, writers meet in one slot. */
		resizes += put(KNOB("run_table_size"), "%ld", 1 + rand_r(seed) % (choice % 2 ? 8 : 3000));
	else
		phase_changes += put(KNOB("shuttrace"), "\n", 0) + put(KNOB("runtrace"), "\n", 0);
	pthread_rwlock_unlock(&counting);
	pause_up_to(seed, 200);
}

static void change_probes(unsigned int *seed)
{
	static const char *const changes[] = { "+bt_target:bt_target_sleep", "-bt_target:bt_target_sleep",
					       "+kernel_clone", "-kernel_clone" };

	probe_changes += put(KNOB("probes"), changes[rand_r(seed) % LENGTH(changes)], 0);
	pause_up_to(seed, 300);
}

static void reload_target(unsigned int *seed)
{
	run("modprobe bt_target");
	put("/sys/kernel/bt_target/call", "%ld 20", rand_r(seed) % 20);
	/* The kernel holds a module for a moment while it registers a probe in it. */
	run("for try in $(seq 50); do rmmod bt_target 2>/dev/null && exit; sleep 0.1; done; rmmod bt_target");
	target_unloads++;
	pause_up_to(seed, 1000);
}

static void hotplug(unsigned int *seed)
{
	char path[64];

	sprintf(path, "/sys/devices/system/cpu/cpu%d/online", 1 + rand_r(seed) % 3);
	hotplugs += put(path, "0", 0);
	pause_up_to(seed, 200);
	put(path, "1", 0);
	pause_up_to(seed, 1500);
}

static void fork_storm(unsigned int *seed)
{
	pid_t children[20];

	for (int index = 0; index < LENGTH(children); index++)
		if (!(children[index] = fork()))
			_exit(index % 10 ? 0 : execl("/bin/true", "true", NULL));
	for (int index = 0; index < LENGTH(children); index++)
		forks += waitpid(children[index], NULL, 0) > 0;
	pause_up_to(seed, 50);
}

static struct meddler {
	void (*step)(unsigned int *seed);
	unsigned int seed;
} meddlers[] = { { read_events }, { read_log }, { change_tables }, { change_probes }, { reload_target }, { hotplug },
		 { fork_storm } };
static atomic_bool over;

static void *meddle(void *argument)
{
	struct meddler *meddler = argument;

	while (!over)
		meddler->step(&meddler->seed);
	return NULL;
}

/* A fast host can finish a short run before every operation has had its turn, so the writers go on until then. */
static bool operations_are_due(void)
{
	bool tables = topics ? phase_changes : resets && resizes;

	return !(reads && tables && probe_changes && hotplugs && target_unloads && forks) &&
	       time(NULL) < patience_ends;
}

static void *write_batches(void *unused)
{
	while (batches_left-- > 0 || operations_are_due())
		if (!put(WRITER("rounds"), "%ld", BATCH))
			exit(1);
	return NULL;
}

/* The sum of a file's numbers, or of those `counts` of those `tables`, which are lists with a space on each side. */
static long total(const char *path, const char *tables, const char *counts)
{
	FILE *file = fopen(path, "re");
	char line[128], table[64], count[64];
	long sum = 0;

	while (fgets(line, sizeof(line), file)) {
		char *last = strrchr(line, '_'), *value = strchr(line, ' ');

		if (!last || !value) {
			sum += atol(line);
			continue;
		}
		sprintf(table, " %.*s ", (int)(last - line), line);
		sprintf(count, " %.*s ", (int)(value - last - 1), last + 1);
		sum += strstr(tables, table) && strstr(counts, count) ? atol(value) : 0;
	}
	fclose(file);
	return sum;
}

static void one_round(long records)
{
	pthread_t writers[3];
	long resets_before = resets, own, kept;

	run(topics ? "modprobe boottrace && modprobe bt_writer topics=1" : "modprobe boottrace && modprobe bt_writer");
	batches_left = (records + BATCH - 1) / BATCH;
	pthread_rwlock_unlock(&counting);
	for (int index = 0; index < LENGTH(writers); index++)
		pthread_create(&writers[index], NULL, write_batches, NULL);
	for (int index = 0; index < LENGTH(writers); index++)
		pthread_join(writers[index], NULL);
	pthread_rwlock_wrlock(&counting);

	own = total(WRITER("written"), "", "");
	/* Each reset adds a marker of its own. */
	kept = total(KNOB("stats"), topics ? " boot_topics run_topics shutdown_topics " : " boot run shutdown ",
		     " used dropped overwritten cleared ") - (resets - resets_before);
	in_buffers += total(KNOB("stats"), " boot_topics shutdown_topics ", " used dropped cleared ");
	given_up += total(KNOB("stats"), " boot_topics shutdown_topics ", " dropped ");
	written += own;
	accounted += kept;
	miscounted_rounds += own != kept;
	run("rmmod bt_writer boottrace");
	unloads++;
}

int main(int count, char **arguments)
{
	pthread_t threads[LENGTH(meddlers)];
	long rounds = atol(arguments[3]);

	topics = !strcmp(arguments[4], "topics");
	patience_ends = time(NULL) + PATIENCE_SECONDS;
	pthread_rwlock_wrlock(&counting);
	for (int index = 0; index < LENGTH(meddlers); index++) {
		meddlers[index].seed = atol(arguments[1]) * LENGTH(meddlers) + index;
		pthread_create(&threads[index], NULL, meddle, &meddlers[index]);
	}
	for (int round = 0; round < rounds; round++)
		one_round(atol(arguments[2]) / rounds + 1);
	over = true;
	pthread_rwlock_unlock(&counting);
	for (int index = 0; index < LENGTH(meddlers); index++)
		pthread_join(threads[index], NULL);
#define PRINT(name) printf(#name " %ld\n", name);
	COUNTS(PRINT)
	return 0;
}
