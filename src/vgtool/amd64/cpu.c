/* SPDX-License-Identifier: GPL-2.0-or-later */
/* cpu.c: what the core must know of x86-64. The other files of this folder are the tuned part. */
#include "vgtool/amd64/x86.h"
#include "vgtool/tool.h"

enum {
	ILLEGAL_OPERAND = 2, /* ILL_ILLOPN */
	FROM_KERNEL = 0x80,  /* SI_KERNEL */
	ROUNDING_SHIFT = 13,
	SWITCH_BYTES = 64, /* at most, from a load of the stack pointer to the jump that uses it */
};

void cpu_start(void)
{
}

void cpu_resume(ThreadId tid)
{
	(void)tid;
}

static const UChar *opcode_of(Addr instruction)
{
	const UChar *code = raw_pointer(instruction);

	while (x86_is_prefix(*code))
		code++;
	return code;
}

/* A string instruction goes back for each round, and an atomic one if it has lost a race. */
Bool cpu_restarts_itself(Addr instruction)
{
	const UChar *opcode = opcode_of(instruction);
	Bool is_string = *opcode >= 0xa4 && *opcode <= 0xaf;
	Bool is_exchange = *opcode == 0x86 || *opcode == 0x87;

	for (const UChar *prefix = raw_pointer(instruction); prefix < opcode; prefix++)
		if (*prefix == PREFIX_LOCK)
			return True;
	return is_string || is_exchange;
}

/* These are MOVS and STOS, which either prefix repeats. */
UInt cpu_bytes_copied(Addr instruction)
{
	const UChar *first = raw_pointer(instruction), *opcode = opcode_of(instruction);
	Bool repeats = False, is_narrow = False;

	if ((*opcode | 1) != 0xa5 && (*opcode | 1) != 0xab)
		return 0;
	for (const UChar *prefix = first; prefix < opcode; prefix++) {
		repeats |= *prefix == PREFIX_REPEAT || *prefix == PREFIX_REPEAT_UNEQUAL;
		is_narrow |= *prefix == PREFIX_OPERAND_SIZE;
	}
	if (!repeats)
		return 0;

	Bool is_wide = (opcode[-1] & (0xf0 | REX_WIDE)) == (REX | REX_WIDE);
	return !(*opcode & 1) ? 1 : is_wide ? 8 : is_narrow ? 2 : 4;
}

Bool cpu_is_call(Addr instruction)
{
	(void)instruction;
	return True;
}

/* Code cannot be decoded backwards, so this looks for the bytes of a MOV to RSP. A move from RBP
 * only ends a frame. */
Bool cpu_may_switch_stack(Addr jump)
{
	const UChar *first = raw_pointer(cpu_code_before(jump, SWITCH_BYTES));

	for (const UChar *code = raw_pointer(jump - 3); code >= first; code--) {
		Bool stores = (code[0] & ~REX_REGISTER) == (REX | REX_WIDE) && code[1] == MOVE_TO &&
			      (code[2] & 0xc7) == (0xc0 | RSP);
		Bool loads = (code[0] & ~(REX_INDEX | REX_BASE)) == (REX | REX_WIDE) &&
			     code[1] == MOVE_FROM && x86_operation(code[2]) == RSP;
		Bool is_from_rbp = code[0] == (REX | REX_WIDE) && (code[2] == 0xec || code[2] == 0xe5);

		if ((stores || loads) && !is_from_rbp)
			return True;
	}
	return False;
}

IRExpr *cpu_return_address(IRExpr *stack)
{
	return IRExpr_Load(Iend_LE, Ity_I64, stack);
}

/* These are UD2, UD1 and UD0. */
Bool cpu_is_undefined_on_purpose(Addr instruction)
{
	const UChar *opcode = opcode_of(instruction);

	return opcode[0] == ESCAPE && (opcode[1] == 0x0b || opcode[1] == 0xb9 || opcode[1] == 0xff);
}

static void record_floats(void)
{
	slot_record_caveat(CAVEAT_FLOATS);
}

static void advance(IRSB *out, Int offset, IRExpr *step)
{
	addStmtToIRSB(out, IRStmt_Put(offset, IRExpr_Binop(Iop_Add64, IRExpr_Get(offset, Ity_I64), step)));
}

/* VEX counts a round of MOVS or STOS down before it has done it, so a round that faults is lost when the
 * handler returns. This does one round in the right order, for the forms that compilers write. */
static Bool repeat_string(IRSB *out, Addr instruction)
{
	static const IRType types[] = { [1] = Ity_I8, [2] = Ity_I16, [4] = Ity_I32, [8] = Ity_I64 };
	const UChar *opcode = opcode_of(instruction);
	UInt bytes = cpu_bytes_copied(instruction);
	Bool moves = (*opcode | 1) == 0xa5;

	for (const UChar *prefix = raw_pointer(instruction); prefix < opcode; prefix++)
		if (*prefix != PREFIX_REPEAT && *prefix != PREFIX_OPERAND_SIZE && (*prefix & 0xf0) != REX)
			return False;
	if (!bytes)
		return False;

	IRExpr *is_done = IRExpr_Binop(Iop_CmpEQ64, IRExpr_Get(GUEST(RCX), Ity_I64), mkIRExpr_HWord(0));
	addStmtToIRSB(out, IRStmt_Exit(is_done, Ijk_Boring, IRConst_U64((Addr)opcode + 1), GUEST_PC));

	IRExpr *value = moves ? IRExpr_Load(Iend_LE, types[bytes], IRExpr_Get(GUEST(RSI), Ity_I64))
			      : IRExpr_Get(GUEST(RAX), types[bytes]);
	addStmtToIRSB(out, IRStmt_Store(Iend_LE, IRExpr_Get(GUEST(RDI), Ity_I64), value));

	IRExpr *step = instrument_bind(
		out, IRExpr_Binop(Iop_Mul64, IRExpr_Get(GUEST(DFLAG), Ity_I64), mkIRExpr_HWord(bytes)));
	advance(out, GUEST(RDI), step);
	if (moves)
		advance(out, GUEST(RSI), step);
	advance(out, GUEST(RCX), mkIRExpr_HWord(-1UL));
	return True;
}

/*
 * VEX gives long double the precision of double, and knows little of MXCSR. So the core alone reports the
 * load of either. Beside a tuned part it gets neither to run, but now and then an XSAVE or XRSTOR, for which
 * it then lacks the true state.
 */
Bool cpu_correct(IRSB *out, Addr instruction)
{
	const UChar *opcode = opcode_of(instruction);
	const UChar *second = opcode[0] == ESCAPE ? opcode + 1 : opcode[0] == VEX_SHORT ? opcode + 2 : NULL;
	UInt access =
		second && second[0] == 0xae && x86_names_memory(second[1]) ? x86_operation(second[1]) : 0;
	Bool loads_long = opcode[0] == 0xdb && x86_names_memory(opcode[1]) && x86_operation(opcode[1]) == 5;
	Bool loads_mxcsr = access == 2, moves_state = access == 4 || access == 5;

	if (loads_long || loads_mxcsr || (moves_state && tuned_is_present))
		addStmtToIRSB(out, IRStmt_Dirty(unsafeIRDirty_0_N(0, "record_floats", record_floats,
								  mkIRExprVec_0())));
	return repeat_string(out, instruction);
}

static void read_state(ThreadId tid, guest_state *state)
{
	VG_(get_shadow_regs_area)(tid, (UChar *)state, 0, 0, sizeof(*state));
}

static void write_state(ThreadId tid, const guest_state *state)
{
	VG_(set_shadow_regs_area)(tid, 0, 0, sizeof(*state), (const UChar *)state);
}

/* Valgrind makes these signals up, and gives them other codes than the kernel does. */
static void correct_code(vki_siginfo_t *info)
{
	if (info->si_signo == VKI_SIGILL && info->si_code == VKI_ILL_ILLOPC)
		info->si_code = ILLEGAL_OPERAND;
	if (info->si_signo == VKI_SIGTRAP && info->si_code == VKI_TRAP_BRKPT)
		info->si_code = FROM_KERNEL;
}

void cpu_enter_handler(ThreadId tid, vki_siginfo_t *info)
{
	guest_state state;
	read_state(tid, &state);

	struct vki_ucontext *context = raw_pointer(state.guest_RDX);
	struct _vki_fpstate *floats = context->uc_mcontext.fpstate;

	correct_code(info);
	context->uc_mcontext.eflags |= FLAGS_ALWAYS_SET;
	*floats = (struct _vki_fpstate){
		.cwd = INITIAL_X87_CONTROL,
		.mxcsr = INITIAL_MXCSR | state.guest_SSEROUND << ROUNDING_SHIFT,
		.mxcsr_mask = MXCSR_BITS,
	};
	for (Int i = 0; i < N_REGISTERS; i++)
		VG_(memcpy)((U128 *)floats->xmm_space + i, &state.guest_YMM0 + i, sizeof(U128));

	/* A handler starts as a function may expect to. */
	state.guest_DFLAG = 1;
	state.guest_SSEROUND = Irrm_NEAREST;
	write_state(tid, &state);
	tuned_enter_handler(tid, context);
}

/* The handler's return address has been taken off, and the context comes next. */
void cpu_leave_handler(ThreadId tid, Addr stack)
{
	struct vki_ucontext *context = raw_pointer(stack);
	const struct _vki_fpstate *floats = context->uc_mcontext.fpstate;
	guest_state state;

	read_state(tid, &state);
	x86_put_flags(&state, context->uc_mcontext.eflags);
	if (client_can_read((Addr)floats, sizeof(*floats))) {
		for (Int i = 0; i < N_REGISTERS; i++)
			VG_(memcpy)(&state.guest_YMM0 + i, (const U128 *)floats->xmm_space + i, sizeof(U128));
		tuned_leave_handler(tid, context);
	}
	write_state(tid, &state);
	VG_(do_sys_sigprocmask)(tid, VKI_SIG_SETMASK, &context->uc_sigmask, NULL);
}
