/* SPDX-License-Identifier: GPL-2.0-or-later */
/* chain.c: follows the calls that each thread has in progress, also while counting is off.
 *
 * Nearly every return ends the latest call. Any other return, and any jump that loads the stack pointer, may
 * come from an exception, a longjmp() or a switch between coroutines. The calls that it leaves behind are
 * parked in tables of a fixed size, where they are found if their coroutine goes on. A wrong guess here gives
 * a cost the wrong callers, but never changes a sum. */
#include "vgtool/tool.h"

enum {
	MAX_CALLS = 2048, /* of one thread; with more, they are parked */
	RECENT_CALLS = 32,
	PARKED_BITS = 16,

	/* Stack pointers that are closer than this are on one stack. Go's smallest have twice the size. */
	NEAR_BYTES = 1024,
};

#define NO_ADDRESS (1UL << 63)

struct activation *chain_top, *chain_limit;

static struct chain {
	/* The first is no call. It has the stack pointer at which the base frame ends, if that is known. */
	struct activation *calls, *top;
	struct record_frame *base; /* in which the oldest call was made; NULL before the thread has run */
	UChar *cursor;
	UInt generation;
} * chains, *running;
static UInt generation = 1;

struct parked_call {
	Addr stack, return_address;
	Addr outer_stack; /* at which the caller's frame ends */
	struct record_frame *caller;
};

/* Go moves a stack when it grows, and then only the return address is left to go by. */
static struct parked_call *parked_by_stack, *parked_by_address;

Bool chain_start(void)
{
	struct activation *calls = records_allocate(sizeof(*calls) * MAX_THREADS * MAX_CALLS);

	chains = records_allocate(MAX_THREADS * sizeof(*chains));
	parked_by_stack = records_allocate(sizeof(struct parked_call) << PARKED_BITS);
	parked_by_address = records_allocate(sizeof(struct parked_call) << PARKED_BITS);
	for (SizeT i = 0; chains && calls && i < MAX_THREADS; i++)
		chains[i].calls = calls + i * MAX_CALLS;
	return calls && chains && parked_by_stack && parked_by_address;
}

void chain_start_thread(ThreadId tid, Addr entry)
{
	struct chain *chain = &chains[tid];

	running = running == chain ? NULL : running;
	*chain = (struct chain){ chain->calls, chain->calls };
	*chain->calls = (struct activation){ NO_ADDRESS, NO_ADDRESS, .entry = entry };
}

void chain_expire(void)
{
	generation++;
}

static UChar *cursor_in(struct record_frame *frame)
{
	return tree_is_on() ? (UChar *)frame : records;
}

static void find_frames_again(void)
{
	if (!running->base) {
		running->base = tree_root(running->calls->entry);
		running->base->node.amount++;
	}

	struct record_frame *frame = tree_is_on() ? tree_again(running->base) : NOWHERE;
	for (struct activation *call = running->calls + 1; call <= chain_top; call++) {
		call->cursor = (UChar *)frame;
		frame = tree_callee(frame, call->site, call->entry);
	}
	tree_cursor = (UChar *)frame;
	running->generation = generation;
}

void chain_resume(ThreadId tid)
{
	if (running != &chains[tid]) {
		if (running) {
			running->top = chain_top;
			running->cursor = tree_cursor;
		}
		running = &chains[tid];
		chain_top = running->top;
		chain_limit = running->calls + MAX_CALLS - 1;
		tree_cursor = running->cursor;
	}
	if (running->generation != generation)
		find_frames_again();
}

static struct parked_call *place_in(struct parked_call *table, Addr key)
{
	return &table[key * 0x9e3779b97f4a7c15ULL >> (64 - PARKED_BITS)];
}

/* Parks the calls that were made after this one, and returns the frame of the latest. While counting is off,
 * the calls have no frames, so those are looked up only now. */
static struct record_frame *park_after(struct activation *kept)
{
	struct record_frame *frame = tree_is_on() ? NULL : tree_again(running->base);

	for (struct activation *call = frame ? running->calls + 1 : kept + 1; call <= chain_top; call++) {
		struct record_frame *caller = frame ?: tree_frame_at(call->cursor);

		if (call > kept)
			*place_in(parked_by_stack, call->stack) =
				*place_in(parked_by_address, call->return_address) =
					(struct parked_call){ call->stack, call->return_address,
							      call[-1].stack, caller };
		frame = frame ? tree_callee(frame, call->site, call->entry) : NULL;
	}
	chain_top = kept;
	return frame ?: tree_current_frame();
}

/* Goes on in a frame of which no call is in the chain. */
static void start_over(struct record_frame *base, Addr outer_stack)
{
	running->base = base;
	running->calls->stack = outer_stack;
	tree_cursor = cursor_in(base);
}

static void make_room(void)
{
	Addr outer_stack = chain_top->stack;

	start_over(park_after(running->calls), outer_stack);
}

void chain_call(Addr stack, Addr return_address, Addr site, Addr entry)
{
	UChar *cursor =
		(UChar *)((Addr)tree_cursor & -RECORD_ALIGNMENT); /* NOLINT(performance-no-int-to-ptr) */

	if (chain_top == chain_limit)
		make_room();
	*++chain_top = (struct activation){ stack + CPU_RETURN_POPS, return_address, site, entry, cursor };
	tree_cursor = cursor + CURSOR_CALLING;
}

void chain_interpose(Addr stack, Addr site, Addr entry)
{
	struct record_frame *caller = tree_current_frame(), *frame = tree_callee(caller, site, entry);

	if (chain_top == chain_limit)
		make_room();
	*++chain_top = (struct activation){ stack, NO_ADDRESS, site, entry, (UChar *)caller };
	frame->node.amount++;
	tree_cursor = (UChar *)frame;
}

static void end_call(struct activation *call)
{
	if (call != chain_top)
		park_after(call);
	tree_cursor = call->cursor;
	chain_top = call - 1;
}

static void resume_parked(struct parked_call call, Addr stack)
{
	park_after(running->calls);
	start_over(tree_again(call.caller),
		   call.outer_stack == NO_ADDRESS ? NO_ADDRESS : call.outer_stack - call.stack + stack);
}

/* The call whose caller runs again with this stack pointer, if the stack has only been unwound. */
static struct activation *find_unwound(Addr stack)
{
	struct activation *call = chain_top;

	while (call > running->calls && call->stack < stack)
		call--;
	if (call > running->calls && call->stack == stack)
		return call;
	return call < chain_top && call->stack > stack && stack - call[1].stack < NEAR_BYTES ? call + 1
											     : NULL;
}

/* The guesses come in the order of their strength. */
void chain_jump(Addr stack, Addr target)
{
	struct parked_call *parked = place_in(parked_by_stack, stack);
	struct activation *call = chain_top;

	for (; call > running->calls && chain_top - call < RECENT_CALLS; call--)
		if (call->return_address == target && call->stack == stack) {
			end_call(call);
			return;
		}
	if (parked->stack == stack && parked->return_address == target) {
		struct parked_call found = *parked;

		parked->stack = 0;
		resume_parked(found, stack);
		return;
	}
	if (stack < chain_top->stack && chain_top->stack - stack < NEAR_BYTES)
		return;
	if ((call = find_unwound(stack))) {
		end_call(call);
		return;
	}

	/* Only what lies above the base frame's end can have been parked from this stack. */
	Bool is_above_base = stack >= running->calls->stack;
	park_after(running->calls);
	if (place_in(parked_by_address, target)->return_address == target)
		resume_parked(*place_in(parked_by_address, target), stack);
	else if (is_above_base && parked->stack == stack)
		resume_parked(*parked, stack);
	else
		start_over(tree_root(target), NO_ADDRESS);
}

void chain_return(Addr stack, Addr target)
{
	if (chain_top->stack == stack && chain_top->return_address == target && target != NO_ADDRESS)
		end_call(chain_top);
	else
		chain_jump(stack, target);
}
