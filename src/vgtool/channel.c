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
	attribution_switch(on);
	__atomic_store_n(&mark->fresh, 1, __ATOMIC_SEQ_CST);
}

static void before_line(ThreadId tid, struct ledger *ledger, Addr text, SizeT length)
{
	struct ledger_channel *channel = &ledger->channel;
	Bool enables = starts_with_word(text, length, "enable");
	Bool switches = enables || starts_with_word(text, length, "disable");
	Bool chooses = channel->knows_cases && starts_with_word(text, length, "case");

	channel->has_cases |= chooses;
	if ((channel->knows_regions || channel->has_cases) && (switches || chooses))
		leave_mark(ledger, enables);
	if (switches)
		steady_await_answer(tid, enables && channel->has_cases);
}

static Bool listens_for_answer(const struct ledger_channel *channel, UInt number, const UWord *args)
{
	const struct vki_pollfd *watched = raw_pointer(args[0]);

	switch (number) {
	case SYS_read:
		return is_pipe(channel, args[0], channel->ack_inode);
#ifdef SYS_poll
	case SYS_poll:
#endif
	case SYS_ppoll:
		return (UInt)args[1] == 1 && client_can_read(args[0], sizeof(*watched)) &&
		       is_pipe(channel, watched->fd, channel->ack_inode);
	default:
		return False;
	}
}

Bool channel_before_call(ThreadId tid, UInt number, const UWord *args)
{
	struct ledger *ledger = slot_ledger();

	if (!ledger || !ledger->channel.control_inode)
		return False;

	if (number == SYS_write && is_pipe(&ledger->channel, args[0], ledger->channel.control_inode)) {
		before_line(tid, ledger, args[1], args[2]);
		return True;
	}
	if (!(costs_ledger || steady_parts) || !listens_for_answer(&ledger->channel, number, args))
		return False;
	steady_await_answer(tid, False);
	return True;
}
