/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sse.c: keeps the program's own MXCSR, the control and status register of SSE, in the CPU. VEX turns SSE
 * arithmetic into SSE arithmetic, so the rounding mode then applies and exception flags gather by themselves,
 * provided that nothing of VEX's replaces that register. */
#include <cpuid.h>

#include "vgtool/fpu.h"
#include "vgtool/tool.h"

enum {
	VEX_SHORT = 0xc5,
	VEX_LONG = 0xc4,
	VEX_MAP = 0x1f,
	STATE_OPCODE = 0xae,
	OPERATION_LDMXCSR = 2 << 3,
	OPERATION_STMXCSR = 3 << 3,
	ROUNDING_SHIFT = 13,
	MXCSR_BITS = 0xffff,
};

static void run_ldmxcsr(VexGuestAMD64State *state, Addr operand, UWord argument)
{
	UInt mxcsr = *(const UInt *)raw_pointer(operand);

	(void)argument;
	__builtin_ia32_ldmxcsr(mxcsr);
	state->guest_SSEROUND = mxcsr >> ROUNDING_SHIFT & 3;
}

static void run_stmxcsr(VexGuestAMD64State *state, Addr operand, UWord argument)
{
	(void)state, (void)argument;
	*(UInt *)raw_pointer(operand) = __builtin_ia32_stmxcsr();
}

/* The opcode that follows 0x0f, or a VEX prefix that stands for 0x0f; NULL for any other instruction. */
static const UChar *after_escape(const UChar *code)
{
	if (code[0] == ESCAPE)
		return code + 1;
	if (code[0] == VEX_SHORT)
		return code + 2;
	return code[0] == VEX_LONG && (code[1] & VEX_MAP) == 1 ? code + 3 : NULL;
}

struct fpu_call sse_call_for(const UChar *code)
{
	const UChar *opcode = after_escape(instrument_skip_prefixes(code));

	if (!opcode || *opcode != STATE_OPCODE || opcode[1] >= MODRM_REGISTERS)
		return (struct fpu_call){ 0 };
	if ((opcode[1] & MODRM_OPERATION) == OPERATION_LDMXCSR)
		return (struct fpu_call){ run_ldmxcsr };
	return (struct fpu_call){ (opcode[1] & MODRM_OPERATION) == OPERATION_STMXCSR ? run_stmxcsr : NULL };
}

typedef void saver(VexGuestAMD64State *state, struct fxsave_area *to);
typedef VexEmNote restorer(VexGuestAMD64State *state, struct fxsave_area *from);

saver __wrap_amd64g_dirtyhelper_XSAVE_COMPONENT_1_EXCLUDING_XMMREGS;
void __wrap_amd64g_dirtyhelper_XSAVE_COMPONENT_1_EXCLUDING_XMMREGS(VexGuestAMD64State *state,
								   struct fxsave_area *to)
{
	run_stmxcsr(state, (Addr)&to->mxcsr, 0);
	to->mxcsr_mask = MXCSR_BITS;
}

restorer __wrap_amd64g_dirtyhelper_XRSTOR_COMPONENT_1_EXCLUDING_XMMREGS;
VexEmNote __wrap_amd64g_dirtyhelper_XRSTOR_COMPONENT_1_EXCLUDING_XMMREGS(VexGuestAMD64State *state,
									 struct fxsave_area *from)
{
	run_ldmxcsr(state, (Addr)&from->mxcsr, 0);
	return EmNote_NONE;
}

/*
 * Around each conversion VEX pushes and loads a whole MXCSR: first one with the mode that it wants, then its
 * default. These two take the place of those loads, and change only the mode. %r11 and the flags are free.
 */
extern const UChar sse_set_rounding[], sse_restore_rounding[];
__attribute__((used)) static const long rounding_offset = GUEST(SSEROUND);
__asm__(".pushsection .text\n"
	"sse_restore_rounding:\n"
	"	mov rounding_offset(%rip), %r11\n"
	"	imul $1 << 13, (%rbp, %r11), %r11d\n"
	"	mov %r11d, 8(%rsp)\n"
	"sse_set_rounding:\n"
	"	stmxcsr -4(%rsp)\n"
	"	mov -4(%rsp), %r11d\n"
	"	xor 8(%rsp), %r11d\n"
	"	and $3 << 13, %r11d\n"
	"	jz 1f\n"
	"	xor %r11d, -4(%rsp)\n"
	"	ldmxcsr -4(%rsp)\n"
	"1:	ret\n"
	".popsection");

Int sse_rewrite(UChar *code, Int size)
{
	static const UChar push_default[] = { 0x68, 0x80, 0x1f, 0, 0 };
	static const UChar load_from_stack[] = { 0x40, 0x0f, 0xae, 0x54, 0x24, 0 };
	static Bool default_is_pushed;
	UInt target = (UInt)(Addr)(default_is_pushed ? sse_restore_rounding : sse_set_rounding);

	default_is_pushed = size == sizeof(push_default) && code_matches(code, push_default, size);
	if (size != sizeof(load_from_stack) || !code_matches(code, load_from_stack, size))
		return size;

	UChar call[] = { 0x41, 0xbb, 0, 0, 0, 0, 0x41, 0xff, 0xd3 }; /* mov $target, %r11d; call *%r11 */
	code_put(call + 2, &target, sizeof(target));
	return code_put(code, call, sizeof(call)) - code;
}

/* VEX works out a fused multiply-add in many steps, which raise flags of their own and round to nearest. */
static Bool has_fma(void)
{
	static UInt features;
	UInt ignored;

	if (!features)
		__cpuid(1, ignored, ignored, features, ignored);
	return (features & bit_FMA) != 0;
}

#define WRAP_MULTIPLY_ADD(name, type, instruction)                                                      \
	void __real_##name(type result[1], type x[1], type y[1], type z[1]);                            \
	void __wrap_##name(type result[1], type x[1], type y[1], type z[1]);                            \
	void __wrap_##name(type result[1], type x[1], type y[1], type z[1])                             \
	{                                                                                               \
		if (has_fma())                                                                          \
			__asm__(instruction " %2, %1, %0" : "=x"(*result) : "x"(*x), "x"(*y), "0"(*z)); \
		else                                                                                    \
			__real_##name(result, x, y, z);                                                 \
	}

WRAP_MULTIPLY_ADD(h_generic_calc_MAddF32, float, "vfmadd231ss")
WRAP_MULTIPLY_ADD(h_generic_calc_MAddF64, double, "vfmadd231sd")
