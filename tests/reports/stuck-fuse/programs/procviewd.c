// SPDX-License-Identifier: GPL-2.0
/* A FUSE daemon that mounts /var/lib/views, greets the kernel, and deadlocks before it serves anything. */
#include <fcntl.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

int main(void)
{
	static pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER;
	static union {
		struct fuse_in_header header;
		char bytes[FUSE_MIN_READ_BUFFER];
	} request;
	struct {
		struct fuse_out_header header;
		struct fuse_init_out body;
	} reply = { { .len = sizeof(reply) }, { .major = FUSE_KERNEL_VERSION, .minor = FUSE_KERNEL_MINOR_VERSION } };
	int fd = open("/dev/fuse", O_RDWR);
	char options[64];

	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", fd);
	if (mount("views", "/var/lib/views", "fuse", 0, options) || read(fd, &request, sizeof(request)) < 0)
		return 1;
	reply.header.unique = request.header.unique;
	if (write(fd, &reply, sizeof(reply)) < 0 || daemon(0, 0))
		return 1;
	pthread_mutex_lock(&cache);
	pthread_mutex_lock(&cache);
}
