/* SPDX-License-Identifier: GPL-2.0-or-later */
/* x87.c: runs each x87 instruction, as long double uses them, on the real x87. A table holds every such
 * instruction as a tiny function, and translated code calls the one that it needs. */
#include "vgtool/fpu.h"
#include "vgtool/tool.h"

enum {
	FWAIT = 0x9b,
	FIRST_OPCODE = 0xd8,
	N_OPCODES = 8,
	MODRM_AT_RSI = 0x06,
	STUB_BYTES = 4,
	COMPARISON_FLAGS = 0x45, /* zero, parity and carry */
};

/* Every x87 instruction as a function, without and with the operand-size prefix. Memory is at %rsi. */
extern const UChar x87_stubs[2][N_OPCODES][256][STUB_BYTES], x87_wait_stub[];
__asm__(".pushsection .text\n"
	"x87_stubs:\n"
	".irp prefix, 0x90, 0x66\n"
	".set .Lnumber, 0\n"
	".rept 8 * 256\n"
	".byte \\prefix, 0xd8 + (.Lnumber >> 8), .Lnumber & 0xff, 0xc3\n"
	".set .Lnumber, .Lnumber + 1\n"
	".endr\n"
	".endr\n"
	"x87_wait_stub: fwait; ret\n"
	".popsection");

/* Takes and gives the low byte of the flags. */
static UChar execute(Addr operand, Addr stub, UChar flags)
{
	ULong rax = flags << 8;

	fpu_load_x87();
	/* The call must not land on the red zone. */
	__asm__ volatile("lea -128(%%rsp), %%rsp; sahf; call *%[stub]; lahf; lea 128(%%rsp), %%rsp"
			 : "+a"(rax)
			 : [stub] "r"(stub), "S"(operand)
			 : "memory", "cc");
	return rax >> 8;
}

static void run_plain(VexGuestAMD64State *state, Addr operand, UWord stub)
{
	(void)state;
	execute(operand, stub, 0);
}

static void run_fcmov(VexGuestAMD64State *state, Addr operand, UWord stub)
{
	execute(operand, stub, LibVEX_GuestAMD64_get_rflags(state));
}

static void run_fcomi(VexGuestAMD64State *state, Addr operand, UWord stub)
{
	state->guest_CC_DEP1 = execute(operand, stub, 0) & COMPARISON_FLAGS;
	state->guest_CC_OP = FLAGS_COPY;
}

static void run_fnstsw(VexGuestAMD64State *state, Addr operand, UWord stub)
{
	(void)operand, (void)stub;
	fpu_load_x87();
	__asm__ volatile("fnstsw %0" : "=m"(*(UShort *)&state->guest_RAX));
}

/* The instructions that touch integer registers or flags. */
static const struct {
	UChar opcode, first_modrm, last_modrm;
	void (*run)(VexGuestAMD64State *state, Addr operand, UWord stub);
} specials[] = {
	{ 0xda, 0xc0, 0xdf, run_fcmov }, { 0xdb, 0xc0, 0xdf, run_fcmov },  { 0xdb, 0xe8, 0xf7, run_fcomi },
	{ 0xdf, 0xe8, 0xf7, run_fcomi }, { 0xdf, 0xe0, 0xe0, run_fnstsw },
};

struct fpu_call x87_call_for(const UChar *code)
{
	const UChar *opcode = instrument_skip_prefixes(code);
	Bool prefixed = False;

	if (*opcode == FWAIT)
		return (struct fpu_call){ run_plain, (Addr)x87_wait_stub };
	if (*opcode < FIRST_OPCODE || *opcode >= FIRST_OPCODE + N_OPCODES)
		return (struct fpu_call){ 0 };

	for (; code < opcode; code++)
		prefixed |= *code == OPERAND_SIZE_PREFIX;

	UChar modrm = opcode[1] >= MODRM_REGISTERS ? opcode[1] : (opcode[1] & MODRM_OPERATION) | MODRM_AT_RSI;
	struct fpu_call call = { run_plain, (Addr)x87_stubs[prefixed][*opcode - FIRST_OPCODE][modrm] };
	for (UInt i = 0; i < COUNT_OF(specials); i++)
		if (*opcode == specials[i].opcode && modrm >= specials[i].first_modrm &&
		    modrm <= specials[i].last_modrm)
			call.run = specials[i].run;
	return call;
}

/* These two stand for SSE's ROUNDSD and its kin. */
IRStmt *x87_make_way_for(const IRExpr *value)
{
	if (value->tag != Iex_Binop ||
	    (value->Iex.Binop.op != Iop_RoundF64toInt && value->Iex.Binop.op != Iop_RoundF32toInt))
		return NULL;
	return IRStmt_Dirty(unsafeIRDirty_0_N(0, "fpu_save_x87", fpu_save_x87, mkIRExprVec_0()));
}

/* The x87 part of FXSAVE and XSAVE lies on both sides of MXCSR. */
static void copy_x87_part(struct fxsave_area *to, const struct fxsave_area *from)
{
	VG_(memcpy)(to, from, __builtin_offsetof(struct fxsave_area, mxcsr));
	VG_(memcpy)(to->x87_registers, from->x87_registers, sizeof(to->x87_registers));
}

void __wrap_amd64g_dirtyhelper_XSAVE_COMPONENT_0(VexGuestAMD64State *state, struct fxsave_area *to);
void __wrap_amd64g_dirtyhelper_XSAVE_COMPONENT_0(VexGuestAMD64State *state, struct fxsave_area *to)
{
	(void)state;
	copy_x87_part(to, fpu_save_x87());
}

VexEmNote __wrap_amd64g_dirtyhelper_XRSTOR_COMPONENT_0(VexGuestAMD64State *state, struct fxsave_area *from);
VexEmNote __wrap_amd64g_dirtyhelper_XRSTOR_COMPONENT_0(VexGuestAMD64State *state, struct fxsave_area *from)
{
	(void)state;
	copy_x87_part(fpu_save_x87(), from);
	return EmNote_NONE;
}
