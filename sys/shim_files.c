// SPDX-License-Identifier: GPL-2.0
/* Forwards sysfs and procfs to sys/sysfs.rs and sys/procfs.rs. */
#include <linux/fs.h>
#include <linux/kobject.h>
#include <linux/proc_fs.h>
#include <linux/sysfs.h>

#include "shim.h"

SHIM(struct kobject *, bt_sysfs_mkdir, struct kobject *parent, const char *name)
{
	return kobject_create_and_add(name, parent ?: kernel_kobj);
}

struct knob {
	struct kobj_attribute text;
	struct bin_attribute binary;
	struct kobject *directory;
	void *context;
	ssize_t (*read)(void *context, struct file *file, char *buffer, loff_t offset, size_t count);
	ssize_t (*write)(void *context, const char *buffer, size_t count);
};

static ssize_t knob_show(struct kobject *directory, struct kobj_attribute *attribute, char *buffer)
{
	struct knob *knob = container_of(attribute, struct knob, text);

	return knob->read(knob->context, NULL, buffer, 0, PAGE_SIZE - 1);
}

static ssize_t knob_store(struct kobject *directory, struct kobj_attribute *attribute,
			  const char *buffer, size_t count)
{
	struct knob *knob = container_of(attribute, struct knob, text);

	return knob->write(knob->context, buffer, count);
}

static ssize_t knob_read(struct file *file, struct kobject *directory,
			 const struct bin_attribute *attribute, char *buffer, loff_t offset, size_t count)
{
	struct knob *knob = attribute->private;

	return knob->read(knob->context, file, buffer, offset, count);
}

static ssize_t knob_write(struct file *file, struct kobject *directory,
			  const struct bin_attribute *attribute, char *buffer, loff_t offset, size_t count)
{
	struct knob *knob = attribute->private;

	return knob->write(knob->context, buffer, count);
}

SHIM(void *, bt_knob_add, struct kobject *directory, const char *name, umode_t mode, bool binary,
     void *context, void *read, void *write)
{
	NEW_REGISTRATION(struct knob, knob);
	*knob = (struct knob){
		.text = { .attr = { name, mode }, .show = knob_show, .store = knob_store },
		.binary = { .attr = { name, mode }, .private = knob, .read = knob_read, .write = knob_write },
		.directory = directory, .context = context, .read = read, .write = write,
	};
	sysfs_attr_init(&knob->text.attr);
	sysfs_bin_attr_init(&knob->binary);
	return registered(knob, binary ? sysfs_create_bin_file(directory, &knob->binary) :
					 sysfs_create_file(directory, &knob->text.attr));
}

SHIM(void, bt_knob_remove, struct knob *knob)
{
	/* Both kinds are removed by name. */
	sysfs_remove_file(knob->directory, &knob->text.attr);
	kfree(knob);
}

SHIM(unsigned long, bt_file_count, struct file *file) { return file_count(file); }

struct report {
	struct proc_dir_entry *entry;
	void *context;
	void *(*open)(void *context);
};

const char *bt_report_text(const void *snapshot, size_t *length);
void bt_report_release(void *snapshot);

static int report_open(struct inode *inode, struct file *file)
{
	struct report *report = pde_data(inode);

	file->private_data = report->open(report->context);
	return PTR_ERR_OR_ZERO(file->private_data);
}

static ssize_t report_read(struct file *file, char __user *buffer, size_t count, loff_t *offset)
{
	size_t length;
	const char *text = bt_report_text(file->private_data, &length);

	return simple_read_from_buffer(buffer, count, offset, text, length);
}

static loff_t report_seek(struct file *file, loff_t offset, int whence)
{
	size_t length;

	bt_report_text(file->private_data, &length);
	return fixed_size_llseek(file, offset, whence, length);
}

static int report_release(struct inode *inode, struct file *file)
{
	bt_report_release(file->private_data);
	return 0;
}

static const struct proc_ops report_ops = {
	.proc_open = report_open,
	.proc_read = report_read,
	.proc_lseek = report_seek,
	.proc_release = report_release,
};

SHIM(void *, bt_proc_mkdir, const char *name) { return proc_mkdir(name, NULL); }
SHIM(void, bt_proc_rmdir, struct proc_dir_entry *directory) { proc_remove(directory); }

SHIM(void *, bt_report_add, struct proc_dir_entry *directory, const char *name, umode_t mode,
     void *context, void *open)
{
	NEW_REGISTRATION(struct report, report);
	report->context = context;
	report->open = open;
	report->entry = proc_create_data(name, mode, directory, &report_ops, report);
	return registered(report, report->entry ? 0 : -ENOMEM);
}

SHIM(void, bt_report_remove, struct report *report)
{
	proc_remove(report->entry);
	kfree(report);
}
