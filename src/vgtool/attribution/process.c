/* SPDX-License-Identifier: GPL-2.0-or-later */
/* process.c: starts attribution if the ledger asks for it, gives each process its file, and takes up the
 * label of the case that is being counted.
 *
 * A process looks at the label whenever it comes back from Valgrind. So the one that switches counting is cut
 * exactly at its mark, and so is any other that is waiting in a system call at that moment. */
#include "vgtool/tool.h"

enum {
	PATIENCE_S = 2 /* for perfward to take a mark */
};

Bool attribution_is_wanted;

static struct ledger *ledger;
static UInt label;
static Bool awaits_label;

static void open_file(UInt number)
{
	HChar path[RECORDS_PATH + 16];

	raw_copy(path, RECORDS_PATH, ledger->attribution.folder);
	VG_(sprintf)(path + VG_(strlen)(path), "/%u", number);
	records_open(path, &ledger->attribution.total_size);
	tree_cursor = records;
	places_record_all();
	tree_set_label(label);
	chain_expire();
	python_expire();
}

static UInt next_number(void)
{
	return __atomic_fetch_add(&ledger->attribution.n_files, 1, __ATOMIC_SEQ_CST);
}

/* If there is no memory for it, perfward finds that the file of this number is missing. */
void attribution_start(void)
{
	ledger = slot_ledger();
	if (!ledger || !*ledger->attribution.folder)
		return;

	UInt number = next_number();
	attribution_is_wanted = places_start() && chain_start();
	if (attribution_is_wanted)
		open_file(number);
}

void attribution_after_fork(void)
{
	awaits_label = False;
	if (attribution_is_wanted)
		open_file(next_number());
}

void attribution_start_thread(ThreadId tid)
{
	if (attribution_is_wanted)
		chain_start_thread(tid, VG_(get_IP)(tid));
	python_start_thread(tid);
}

void attribution_switch(Bool on)
{
	if (!attribution_is_wanted)
		return;
	awaits_label = on;
	if (!on)
		__atomic_store_n(&ledger->attribution.label, LABEL_OFF, __ATOMIC_SEQ_CST);
}

/* Only perfward knows the number of the case, and the program need not have waited for it to read the name.
 */
static void await_label(void)
{
	static const struct vki_timespec patience = { PATIENCE_S };
	uint32_t *fresh = &ledger->channel.marks[True].fresh;

	awaits_label = False;
	while (__atomic_load_n(fresh, __ATOMIC_SEQ_CST) &&
	       RAW(futex, fresh, VKI_FUTEX_WAIT, 1, &patience) == -VKI_EINTR)
		continue;
}

void attribution_resume(ThreadId tid)
{
	if (!attribution_is_wanted)
		return;
	if (awaits_label)
		await_label();

	UInt now = __atomic_load_n(&ledger->attribution.label, __ATOMIC_SEQ_CST);
	if (now != label) {
		label = now;
		tree_set_label(label);
		chain_expire();
		python_expire();
	}
	chain_resume(tid);
	python_resume(tid);
}

void attribution_enter_handler(ThreadId tid, Addr interrupted)
{
	if (!attribution_is_wanted)
		return;
	attribution_resume(tid);
	chain_interpose(VG_(get_SP)(tid) + CPU_RETURN_POPS, interrupted, VG_(get_IP)(tid));
}

void attribution_note_range(Addr start, SizeT size)
{
	if (attribution_is_wanted)
		places_record_range(start, size);
}

void attribution_take_back(UInt instructions)
{
	UInt block = attribution_is_wanted && instructions ? tree_last_block() : 0;

	if (!block)
		return;
	tree_uncount();
	if (places_blocks[block].count > instructions)
		tree_count(places_part(block, places_blocks[block].count - instructions));
}
