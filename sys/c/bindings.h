/* SPDX-License-Identifier: GPL-2.0 */
/* All that bindgen sees. It reads the shims themselves, so Rust declares none of them by hand. */
#include "forward.c"
#include "ftrace.c"
#include "parameters.c"
#include "prototypes.h"

#include <linux/async.h>
#include <linux/delay.h>
#include <linux/firmware.h>
#include <linux/glob.h>
#include <linux/io.h>
#include <linux/kallsyms.h>
#include <linux/namei.h>
#include <linux/poll.h>
#include <linux/random.h>
#include <linux/reboot.h>
#include <linux/stacktrace.h>
#include <linux/tty.h>
#include <linux/unistd.h>
#include <net/af_unix.h>
#include <uapi/linux/mount.h>
#ifdef CONFIG_X86
#include <asm/unwind.h>
#endif

/* Macros that bindgen cannot work out by itself. */
#define CONSTANT(type, name) const type BT_##name = name

CONSTANT(gfp_t, GFP_KERNEL);
CONSTANT(gfp_t, __GFP_NOWARN);
CONSTANT(gfp_t, __GFP_RETRY_MAYFAIL);
CONSTANT(gfp_t, __GFP_ZERO);
CONSTANT(u32, PID_MAX_LIMIT);
CONSTANT(u32, PF_USER_WORKER);
CONSTANT(u32, NR_CPUS);
CONSTANT(size_t, THREAD_SIZE);
CONSTANT(int, SB_KERNMOUNT);
CONSTANT(unsigned int, SB_RDONLY);
CONSTANT(size_t, SB_FREEZE_LEVELS);
CONSTANT(u32, MNT_INTERNAL);
CONSTANT(u32, MNT_UMOUNT);
CONSTANT(u32, SOCK_DGRAM);
CONSTANT(u32, SOCK_STREAM);
CONSTANT(size_t, KSYM_SYMBOL_LEN);
#ifdef HAS_THREADED_CONSOLES
CONSTANT(short, CON_ENABLED);
CONSTANT(short, CON_NBCON);
#endif
CONSTANT(unsigned long, MEMREMAP_WB);
CONSTANT(u64, PERF_SAMPLE_BRANCH_STACK);
CONSTANT(u64, PERF_SAMPLE_BRANCH_ANY);
CONSTANT(u64, PERF_SAMPLE_BRANCH_KERNEL);
CONSTANT(u64, PERF_SAMPLE_BRANCH_USER);
#ifdef CONFIG_DYNAMIC_FTRACE
CONSTANT(unsigned long, FTRACE_OPS_FL_ENABLED);
CONSTANT(unsigned long, FTRACE_OPS_FL_SAVE_ARGS);
CONSTANT(unsigned long, FTRACE_OPS_FL_SAVE_REGS_IF_SUPPORTED);
#endif

/* The places of fields that Rust cannot see, or that follow a struct sock, which bindgen may get wrong. */
#define OFFSET(name, type, field) const size_t BT_##name = offsetof(struct type, field)

OFFSET(FILENAME_NAME, filename, name);
OFFSET(SUPER_BLOCK_DEVICE, super_block, s_bdev);
OFFSET(SUPER_BLOCK_FREEZE_LOCKS, super_block, s_writers.rw_sem);
OFFSET(SUPER_BLOCK_NAME, super_block, s_id);
OFFSET(SUPER_BLOCK_ROOT, super_block, s_root);
OFFSET(ENTRY_SUPER_BLOCK, dentry, d_sb);
OFFSET(SUPER_BLOCK_TYPE, super_block, s_type);
#ifdef CONFIG_PREEMPT_RT
OFFSET(RT_MUTEX_OWNER, rt_mutex_base, owner);
#else
OFFSET(MUTEX_OWNER, mutex, owner);
OFFSET(RWSEM_OWNER, rw_semaphore, owner);
#endif
OFFSET(UNIX_ADDRESS, unix_sock, addr);
OFFSET(UNIX_PEER, unix_sock, peer);

/* For Rust to check its own against. */
OFFSET(FILE_LOCK, files_struct, file_lock);
OFFSET(SOCKET_SOCK, socket, sk);
OFFSET(TERMINAL_OPERATIONS, tty_struct, ops);
const size_t BT_FREEZE_LOCK_SIZE = sizeof(struct percpu_rw_semaphore);
const size_t BT_FILE_SIZE = sizeof(struct file);
