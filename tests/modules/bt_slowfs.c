// SPDX-License-Identifier: GPL-2.0
/* A file system that is slow to sync or to unmount. */
#include <linux/fs.h>
#include <linux/fs_context.h>
#include <linux/module.h>

#include "truth.h"

static unsigned int sync_ms, unmount_ms;
module_param(sync_ms, uint, 0644);
module_param(unmount_ms, uint, 0644);

static int slow_sync(struct super_block *super, int wait)
{
	unsigned int ms = wait ? xchg(&sync_ms, 0) : 0;

	if (ms)
		sleep_and_tell("sync", ms);
	return 0;
}

static void slow_release(struct super_block *super)
{
	if (unmount_ms)
		sleep_and_tell("unmount", unmount_ms);
}

static int fill(struct super_block *super, struct fs_context *context)
{
	static const struct super_operations operations = {
		.statfs = simple_statfs, .sync_fs = slow_sync, .put_super = slow_release,
	};
	static const struct tree_descr no_files[] = { { "" } };
	int error = simple_fill_super(super, 0x62747366, no_files);

	super->s_op = &operations;
	return error;
}

static int get_tree(struct fs_context *context)
{
	return get_tree_nodev(context, fill);
}

static int start_mount(struct fs_context *context)
{
	static const struct fs_context_operations operations = { .get_tree = get_tree };

	context->ops = &operations;
	return 0;
}

static struct file_system_type slowfs = {
	.owner = THIS_MODULE, .name = "slowfs", .init_fs_context = start_mount, .kill_sb = kill_anon_super,
};

static int __init slowfs_init(void)
{
	return register_filesystem(&slowfs);
}
module_init(slowfs_init);

MODULE_DESCRIPTION("A slow file system for boottrace's tests");
MODULE_LICENSE("GPL");
