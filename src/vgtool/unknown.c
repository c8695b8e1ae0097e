/* SPDX-License-Identifier: GPL-2.0-or-later */
/* unknown.c: handles system calls that are newer than Valgrind, which answers ENOSYS. Those that need nothing
 * from it are made after all, and any other is reported through the ledger. */
#include "vgtool/tool.h"

/* These touch no mappings, signals or threads. They go by number, as the headers may be old too. */
static const UShort harmless[] = {
	424, /* pidfd_send_signal */
	434, /* pidfd_open */
	437, /* openat2 */
	438, /* pidfd_getfd */
	439, /* faccessat2 */
	451, /* cachestat */
	452, /* fchmodat2 */
	457, /* statmount */
	458, /* listmount */
	463, /* setxattrat */
	464, /* getxattrat */
	465, /* listxattrat */
	466, /* removexattrat */
};

static Bool is_harmless(UInt number)
{
	for (UInt i = 0; i < COUNT_OF(harmless); i++)
		if (harmless[i] == number)
			return True;
	return False;
}

void unknown_record(UInt number)
{
	/* glibc tries these in every program, and does without. Newer Valgrinds refuse them in silence. */
	Bool is_optional = number == SYS_rseq || number == SYSCALL_CLONE3;

	if (slot_handoff.ledger && !is_harmless(number) && !is_optional)
		slot_handoff.ledger->missing_syscall = number;
}

void unknown_retry(ThreadId tid, UInt number, const UWord *args)
{
	if (is_harmless(number))
		guest_set(tid, GUEST_RESULT,
			  RAW_PADDED(number, args[0], args[1], args[2], args[3], args[4], args[5], 0));
}
