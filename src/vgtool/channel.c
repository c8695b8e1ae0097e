/* SPDX-License-Identifier: GPL-2.0-or-later */
/* channel.c: watches the program speak to perfward about regions and cases. Counting is switched at the very
 * write that asks for it, however long perfward takes to answer. */
#include "vgtool/tool.h"

static Bool is_pipe(const struct ledger_channel *channel, UWord fd, ULong inode)
{
	struct vki_stat status = status_of(fd);

	return status.st_ino == inode && status.st_dev == channel->device;
}

static Bool starts_with_word(Addr address, SizeT length, const HChar *word)
{
	const HChar *text = raw_pointer(address);
	SizeT size = VG_(strlen)(word);

	return length >= size && client_can_read(address, length) && raw_after(text, word) &&
	       (length == size || (UChar)text[size] <= ' ');
}

static void leave_mark(struct ledger *ledger, Bool on)
{
	struct ledger_mark *mark = &ledger->channel.marks[on];

	mark->count = ledger_slot_count(slot_page);
	mark->slot = slot_handoff.slot;
	costs_mark_region_edge(mark);
	costs_switch(&ledger->costs, on);
	__atomic_store_n(&mark->fresh, 1, __ATOMIC_SEQ_CST);
}

static void before_line(ThreadId tid, struct ledger *ledger, Addr text, SizeT length)
{
	const struct ledger_channel *channel = &ledger->channel;
	Bool enables = starts_with_word(text, length, "enable");
	Bool disables = starts_with_word(text, length, "disable") ||
			(channel->knows_cases && starts_with_word(text, length, "case"));

	if (channel->is_obeyed && (enables || disables))
		leave_mark(ledger, enables);
	steady_await_answer(tid, enables && ledger->costs.case_number);
}

static Bool polls_for_answer(const struct ledger_channel *channel, const UWord *args)
{
	const struct vki_pollfd *watched = raw_pointer(args[0]);

	return (UInt)args[1] == 1 && client_can_read(args[0], sizeof(*watched)) &&
	       is_pipe(channel, watched->fd, channel->ack_inode);
}

Bool channel_before_call(ThreadId tid, UInt number, const UWord *args)
{
	struct ledger *ledger = slot_ledger();

	if (!ledger || !ledger->channel.control_inode)
		return False;

	/* Only the count of system calls needs to know of the answers. */
	const struct ledger_channel *channel = &ledger->channel;
	switch (number) {
	case SYS_write:
		if (!is_pipe(channel, args[0], channel->control_inode))
			return False;
		before_line(tid, ledger, args[1], args[2]);
		return True;
	case SYS_read:
		return costs_ledger && is_pipe(channel, args[0], channel->ack_inode);
#ifdef SYS_poll
	case SYS_poll:
#endif
	case SYS_ppoll:
		return costs_ledger && polls_for_answer(channel, args);
	default:
		return False;
	}
}
