/* SPDX-License-Identifier: GPL-2.0-or-later */
/* python_frames.c: keeps the cursor in the frame of the Python function that each thread runs.
 *
 * A thread has a copy of the top of its Python stack, with our frame for each level, so a call or a return
 * takes one step. After anything else, such as a switch between greenlets, the copy is made anew. */
#include "vgtool/tool.h"

enum {
	MAX_LEVELS = 512,
	COPIED_LEVELS = MAX_LEVELS / 2,
	MAX_STATES = 16,
};

struct level {
	Addr frame, code; /* the interpreter's */
	struct record_frame *ours;
};

static struct python_thread {
	Addr seen;       /* the interpreter's frame at the last jump, or 0 if the next one must look again */
	Bool is_entered; /* C has called the loop since then */
	UInt generation, n_levels, n_states;

	/* A thread has a state for each interpreter that it is in, each below the stack pointer at which the
	 * loop was first given it. The one before may be gone by now, but then so is its part of the stack.
	 */
	struct {
		Addr state, stack;
	} states[MAX_STATES];
	struct level *levels;
} * threads, *running;
static ThreadId running_tid;
static UInt generation;

static enum {
	UNTRIED,
	FITS,
	MISFITS
} layout;

void python_start_thread(ThreadId tid)
{
	if (threads)
		threads[tid].n_states = threads[tid].n_levels = 0;
}

void python_expire(void)
{
	generation++;
}

void python_resume(ThreadId tid)
{
	running_tid = tid;
	running = threads ? &threads[tid] : NULL;
	if (running && running->generation != generation) {
		running->generation = generation;
		running->seen = 0;
		running->n_levels = 0;
	}
}

void python_enter(Addr thread_state, Addr stack)
{
	if (!threads) {
		threads = records_allocate(MAX_THREADS * sizeof(*threads));
		python_resume(running_tid);
	}
	if (!running)
		return;
	running->levels = running->levels ?: records_allocate(MAX_LEVELS * sizeof(*running->levels));
	running->seen = 0;
	running->is_entered = True;

	UInt count = running->n_states;
	while (count > 0 && running->states[count - 1].stack <= stack)
		count--;
	if (count == 0 || running->states[count - 1].state != thread_state) {
		if (count == MAX_STATES || !running->levels) {
			layout = MISFITS;
			return;
		}
		running->states[count].state = thread_state;
		running->states[count++].stack = stack;
	}
	running->n_states = count;
}

/* Gives the level, whose frame and code are set, our frame below that of the level before. */
static void find_ours(struct level *level)
{
	Addr entry = python_entry_of(level->code);

	level->ours = level > running->levels ? tree_callee(level[-1].ours, entry, entry) : tree_root(entry);
}

static void copy_stack(Addr innermost)
{
	UInt count = 0;

	for (Addr frame = innermost; frame && count < COPIED_LEVELS; frame = python_caller_of(frame))
		count++;
	running->n_levels = count;
	for (Addr frame = innermost; count-- > 0; frame = python_caller_of(frame))
		running->levels[count] = (struct level){ frame, python_code_of(frame) };
	for (UInt i = 0; i < running->n_levels; i++)
		find_ours(&running->levels[i]);
}

static Bool is_level_of(const struct level *level, Addr frame)
{
	return level->frame == frame && level->code == python_code_of(frame);
}

/* Makes the frame the last level, and returns whether it has been called rather than returned to. */
static Bool move_to(Addr frame)
{
	Addr caller = python_caller_of(frame);
	UInt below = caller ? running->n_levels : 0;

	while (below > 0 && !is_level_of(&running->levels[below - 1], caller))
		below--;
	if ((caller && below == 0) || below == MAX_LEVELS || running->n_levels == 0) {
		copy_stack(frame);
		return below == MAX_LEVELS || running->is_entered;
	}

	struct level *level = &running->levels[below];
	Bool is_called = running->is_entered || below == running->n_levels || !is_level_of(level, frame);
	running->n_levels = below + 1;
	if (is_called) {
		*level = (struct level){ frame, python_code_of(frame) };
		find_ours(level);
	}
	return is_called;
}

void python_dispatch(Addr stack)
{
	if (!running || !running->n_states)
		return;
	while (running->n_states > 1 && running->states[running->n_states - 1].stack < stack)
		running->n_states--;

	Addr state = running->states[running->n_states - 1].state;
	if (layout == UNTRIED)
		layout = python_layout_fits(state) ? FITS : MISFITS;
	if (layout == MISFITS)
		return;

	Addr current = python_current_frame(state);
	if (current == running->seen)
		return;
	running->seen = current;

	Addr frame = tree_is_on() ? python_real_frame(current) : 0;
	if (frame) {
		Bool is_called = move_to(frame);
		struct record_frame *ours = running->levels[running->n_levels - 1].ours;

		ours->node.amount += is_called;
		tree_cursor = (UChar *)ours;
	}
	running->is_entered = False;
}
