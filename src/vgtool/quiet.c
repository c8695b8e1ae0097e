/* SPDX-License-Identifier: GPL-2.0-or-later */
/* quiet.c: keeps Valgrind's messages out of the program's standard error. It reads them instead, and records
 * a gap in the count, with Valgrind's own reason, when Valgrind gives up. */
#include "vgtool/tool.h"

/* No descriptor has this number. What Valgrind writes to it stays here. */
enum {
	LOG_FD = 0x7ffffff0
};

static HChar line[LEDGER_TEXT];
static SizeT line_length;
static HChar complaint[LEDGER_TEXT];
static Bool exit_expected;

void quiet_capture_log(void)
{
	VG_(log_output_sink).fd = LOG_FD;
}

void quiet_expect_exit(void)
{
	exit_expected = True;
}

static void read_line(void)
{
	static const HChar unhandled[] = "-linux syscall: ";
	static const HChar *const fatal_words[] = { "Unsupported", "max-threads", "out of memory",
						    "Assertion",   "valgrind: ",  "vex" };

	const HChar *syscall = VG_(strstr)(line, unhandled);
	if (syscall)
		unknown_record(VG_(strtoll10)(syscall + sizeof(unhandled) - 1, NULL));

	const HChar *after_pid = raw_after(line, "==") ? VG_(strchr)(line, ' ') : NULL;
	for (UInt i = 0; i < COUNT_OF(fatal_words) && !*complaint; i++)
		if (VG_(strstr)(line, fatal_words[i]))
			VG_(strcpy)(complaint, after_pid ? after_pid + 1 : line);

	/* Valgrind may well crash in the rest of such a report. */
	if (VG_(strstr)(line, "Assertion '") || VG_(strstr)(line, "'impossible' happened"))
		slot_record_gap(GAP_FAILURE, complaint);
}

static void read_log(const HChar *text, SizeT size)
{
	for (SizeT i = 0; i < size; i++) {
		if (text[i] == '\n') {
			line[line_length] = '\0';
			line_length = 0;
			read_line();
		} else if (line_length < sizeof(line) - 1) {
			line[line_length++] = text[i];
		}
	}
}

#define SYSCALL_PARAMETERS \
	UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f, UWord g, UWord h

/* Every way in which Valgrind speaks or gives up ends in a system call of its own. */
SysRes __real_vgPlain_do_syscall(SYSCALL_PARAMETERS);
SysRes __wrap_vgPlain_do_syscall(SYSCALL_PARAMETERS);
SysRes __wrap_vgPlain_do_syscall(SYSCALL_PARAMETERS)
{
	if (number == SYS_write && a == LOG_FD) {
		read_log(raw_pointer(b), c);
		return VG_(mk_SysRes_Success)(c);
	}
	if (number == SYS_exit_group && !exit_expected)
		slot_record_gap(GAP_FAILURE, complaint);
	return __real_vgPlain_do_syscall(number, a, b, c, d, e, f, g, h);
}

/* It would hold on to a copy of standard error, and a reader of that pipe would wait for it. */
void __wrap_vgPlain_init_log_xml_sinks(void);
void __wrap_vgPlain_init_log_xml_sinks(void)
{
}

/* This log goes straight to the program's standard error. */
void __wrap_vgPlain_debugLog(Int level, const HChar *module, const HChar *format, ...);
void __wrap_vgPlain_debugLog(Int level, const HChar *module, const HChar *format, ...)
{
	(void)level, (void)module, (void)format;
}

/* It would leave a vgcore.PID in the test's directory. */
void __wrap_vgPlain_make_coredump(ThreadId tid, const vki_siginfo_t *info, ULong max_size);
void __wrap_vgPlain_make_coredump(ThreadId tid, const vki_siginfo_t *info, ULong max_size)
{
	(void)tid, (void)info, (void)max_size;
}
