/* SPDX-License-Identifier: GPL-2.0 */
/*
 * KASAN and kmemleak note a stack at every allocation. The kernel's unwinder makes a dozen calls for each
 * frame, so on a task's own stack this follows the frame pointers directly.
 */
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>

static __always_inline unsigned int follow_frames(unsigned long *addresses, unsigned int room, unsigned int skip)
{
	unsigned long *frame = __builtin_frame_address(0), *last = task_stack_page(current) + THREAD_SIZE - 16;
	unsigned int count = 0;

	if (!object_is_on_stack(frame))
		return stack_trace_save(addresses, room, skip);
	for (unsigned int depth = 1; count < room; depth++) {
		unsigned long *outer = (unsigned long *)frame[0];

		if (depth >= skip)
			addresses[count++] = frame[1];
		if (outer <= frame || outer > last || !IS_ALIGNED(frame[0], sizeof(long)))
			break;
		frame = outer;
	}
	return count;
}

#define stack_trace_save follow_frames
