/* SPDX-License-Identifier: GPL-2.0-or-later */
/* run.c: lets Valgrind call the copies. It moves a thread's state from Valgrind into the CPU and back, and
 * turns a fault in a copy into one in the program's own code. */
#include "vgtool/amd64/copies.h"

enum {
	SET_FS_BASE = 0x1002,
	X87_EXCEPTION_PENDING = 0x80,
	X87_CONTROL_OF_VEX = 0x27f,
	SIGNAL_STACK_BYTES = 256 << 10,
	SIGNAL_STACK_GAP = 64 << 10,

	/* A timeslice of Valgrind's has 100,000 blocks. Copies are so much faster that it can have more. */
	TICKS_PER_BLOCK = 4,

	/* Valgrind starts this shadow of the registers at zero, copies it to a new thread, and keeps it in
	 * the frame of a signal. */
	SHADOW = 2,
};

/* VEX has no room for the true state of the x87 and for MXCSR. They are kept as FXSAVE writes them. */
struct thread_floats {
	struct _vki_fpstate saved;
	UWord is_set;
};
_Static_assert(sizeof(struct thread_floats) <= sizeof(guest_state), "the state must fit in a shadow");
_Static_assert(GUEST(R15) == GUEST(RAX) + 15 * 8 && GUEST(RSP) == GUEST(RAX) + RSP * 8 &&
		       GUEST(YMM15) == GUEST(YMM0) + 15 * 32,
	       "the registers must be in the order of their numbers");

static const struct _vki_fpstate initial_floats = { .cwd = INITIAL_X87_CONTROL, .mxcsr = INITIAL_MXCSR };

const Bool tuned_is_present = True;
struct scratch run_scratch;

/* The running thread's state while it is between two copies. The assembly below knows the offsets. */
__attribute__((used)) static struct {
	UWord registers[N_REGISTERS];
	ULong vectors[N_REGISTERS][4];
	UWord flags;
	Addr tool_stack;
	const UChar *copy;
	Bool has_avx;
	Bool uses_avx; /* Some processors slow SSE down once the upper halves have been loaded, even with 0.
			*/
} thread __attribute__((aligned(32)));
_Static_assert(__builtin_offsetof(__typeof__(thread), uses_avx) == 665, "the assembly must know the offsets");

/* Valgrind's state of the thread, while the above stands for it. */
static guest_state *loaded;

void run_enter(void);
__asm__(".pushsection .text\n"
	".set .Lvectors, thread + 128\n"
	".set .Lflags, thread + 640\n"
	".set .Ltool_stack, thread + 648\n"
	".set .Lcopy, thread + 656\n"
	".set .Lhas_avx, thread + 664\n"
	".set .Luses_avx, thread + 665\n"
	".macro each_register do\n"
	"	.set .Loffset, 0\n"
	"	.irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"
	"	\\do \\name\n"
	"	.set .Loffset, .Loffset + 8\n"
	"	.endr\n"
	".endm\n"
	".macro each_vector do\n"
	"	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
	"	\\do \\n\n"
	"	.endr\n"
	".endm\n"
	".macro load name; mov thread + .Loffset, %\\name; .endm\n"
	".macro store name; mov %\\name, thread + .Loffset; .endm\n"
	".macro load_lower n; movaps .Lvectors + 32 * \\n, %xmm\\n; .endm\n"
	".macro store_lower n; movaps %xmm\\n, .Lvectors + 32 * \\n; .endm\n"
	".macro load_whole n; vmovaps .Lvectors + 32 * \\n, %ymm\\n; .endm\n"
	".macro store_whole n; vmovaps %ymm\\n, .Lvectors + 32 * \\n; .endm\n"

	"run_enter:\n"
	"	push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
	"	mov %rsp, .Ltool_stack\n"
	"	cmpb $0, .Luses_avx; jne 1f\n"
	"	each_vector load_lower\n"
	"	jmp 2f\n"
	"1:	each_vector load_whole\n"
	"2:	pushq .Lflags; popfq\n"
	"	each_register load\n"
	"	jmp *.Lcopy\n"

	".globl run_leave\n"
	"run_leave:\n"
	"	each_register store\n"
	"	mov .Ltool_stack, %rsp\n"
	"	pushfq; popq .Lflags; cld\n"
	"	cmpb $0, .Lhas_avx; jne 1f\n"
	"	each_vector store_lower\n"
	"	jmp 2f\n"
	"1:	each_vector store_whole\n"
	"	vzeroupper\n"
	"2:	pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
	"	ret\n"
	".popsection");

/* The base of FS that each thread has in the CPU. Valgrind itself has no use for it. */
static Addr fs_bases[MAX_THREADS];

/* The fault that has ended the run of the copies. */
static struct {
	struct exit exit;
	Char uncounted;
	Int signal;
	vki_siginfo_t info;
	struct vki_ucontext context;
} fault;

void tuned_start(void)
{
	/* What VEX runs must not go on to instructions that need the true x87 or MXCSR. */
	VG_(clo_vex_control).guest_max_insns = 1;
	copy_start();
	cache_start();
}

/* A fault in a copy must not be handled on the program's stack. It gets the deep end of Valgrind's. */
void tuned_start_thread(ThreadId tid)
{
	UChar *top = (UChar *)__builtin_frame_address(0) - SIGNAL_STACK_GAP;
	vki_stack_t stack = { .ss_sp = top - SIGNAL_STACK_BYTES, .ss_size = SIGNAL_STACK_BYTES };
	long r = RAW(sigaltstack, &stack, NULL);

	tl_assert(r == 0);
	fs_bases[tid] = -1UL;
}

static struct thread_floats *floats_of(guest_state *state)
{
	return (struct thread_floats *)(state + SHADOW);
}

static void load_thread(guest_state *state, ThreadId tid)
{
	struct thread_floats *floats = floats_of(state);

	if (fs_bases[tid] != state->guest_FS_CONST)
		RAW(arch_prctl, SET_FS_BASE, state->guest_FS_CONST);
	fs_bases[tid] = state->guest_FS_CONST;

	if (!floats->is_set)
		*floats = (struct thread_floats){ initial_floats, True };
	__builtin_memcpy(thread.registers, &state->guest_RAX, sizeof(thread.registers));
	__builtin_memcpy(thread.vectors, &state->guest_YMM0, sizeof(thread.vectors));
	thread.flags = LibVEX_GuestAMD64_get_rflags(state) & (FLAGS_ARITHMETIC | FLAG_DIRECTION);
	loaded = state;
	run_scratch.ticks = (Int)state->host_EvC_COUNTER * TICKS_PER_BLOCK;
	__asm__ volatile("fxrstor64 %0"
			 :
			 : "m"(floats->saved)
			 : "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
			   "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}

static void store_registers(guest_state *state)
{
	__builtin_memcpy(&state->guest_RAX, thread.registers, sizeof(thread.registers));
	__builtin_memcpy(&state->guest_YMM0, thread.vectors, sizeof(thread.vectors));
	x86_put_flags(state, thread.flags);
	loaded = NULL;
}

/* Valgrind checks that it gets its own settings of the x87 and of MXCSR back. */
static void store_thread(guest_state *state)
{
	static const UShort control = X87_CONTROL_OF_VEX;
	struct _vki_fpstate *floats = &floats_of(state)->saved;

	__asm__ volatile("fxsave64 %0" : "=m"(*floats));
	if (floats->swd & X87_EXCEPTION_PENDING)
		__asm__ volatile("fnclex");
	__asm__ volatile("fldcw %0; emms; ldmxcsr %1" : : "m"(control), "m"(initial_floats.mxcsr));

	store_registers(state);
	state->host_EvC_COUNTER = run_scratch.ticks > 0 ? run_scratch.ticks / TICKS_PER_BLOCK : 0;
}

static struct exit enter(const UChar *copy)
{
	ULong upper = 0;

	for (Int i = 0; i < N_REGISTERS; i++)
		upper |= thread.vectors[i][2] | thread.vectors[i][3];
	thread.uses_avx = thread.has_avx && upper;
	thread.copy = copy;
	run_enter();

	struct exit exit = *(const struct exit *)raw_pointer(run_scratch.exit);
	if (exit.reason == EXIT_MISSED)
		exit.target = run_scratch.target;
	return exit;
}

/* The helper that VEX's block calls. It leaves in the guest's RIP where Valgrind is to go on, and returns
 * whether the block has become useless: its instruction has been overwritten with one that is declined. */
static UWord run_copies(guest_state *state, Addr address)
{
	struct exit exit = { address };
	const UChar *copy;

	state->guest_RIP = state->guest_CMSTART = address;
	state->guest_CMLEN = 1;
	if (!(copy = cache_follow(exit)))
		return True;

	load_thread(state, VG_(get_running_tid)());
	do {
		exit = enter(copy);
		state->guest_RIP = exit.target;
		slot_page[0] += exit.uncounted;
	} while (exit.reason < EXIT_TIMESLICE && (copy = cache_follow(exit)));
	store_thread(state);

	if (attribution_is_wanted && exit.reason >= EXIT_TIMESLICE)
		attribute_unfinished(exit.jump_end,
				     exit.reason == EXIT_FAULT ? fault.uncounted : exit.uncounted);
	if (exit.reason == EXIT_FAULT)
		fault_deliver(fault.signal, &fault.info, &fault.context);
	return False;
}

static Bool is_claimed;

/* VEX gives up on some instructions that a copy can run, so it is shown a NOP. */
const UChar *tuned_claim(Addr address)
{
	static const UChar nop[DECODE_READS_AT_MOST] = { 0x90 };
	static struct block first;

	is_claimed = copy_read(address, 1, &first);
	return is_claimed ? nop : NULL;
}

IRSB *tuned_block(IRSB *in, Addr address, const VexArchInfo *host)
{
	if (!is_claimed)
		return NULL;
	thread.has_avx = (host->hwcaps & VEX_HWCAPS_AMD64_AVX) != 0;

	IRSB *out = instrument_new_block(in);
	IRDirty *call = unsafeIRDirty_0_N(0, "run_copies", run_copies,
					  mkIRExprVec_2(IRExpr_GSPTR(), mkIRExpr_HWord(address)));

	call->nFxState = 1;
	call->fxState[0] = (__typeof__(*call->fxState)){ Ifx_Modify, 0, sizeof(guest_state) };
	instrument_leave_if(out, call, Ijk_InvalICache, IRConst_U64(address));
	out->next = instrument_bind(out, IRExpr_Get(GUEST_PC, Ity_I64));
	out->jumpkind = Ijk_Boring;
	return out;
}

/* The handler returns to run_leave, which stores the thread's state as on any other way out. */
Bool tuned_takes_fault(Int signal, const vki_siginfo_t *info, struct vki_ucontext *context)
{
	struct vki_sigcontext *cpu = &context->uc_mcontext;
	UWord *const borrowable[] = {
		[RAX] = &cpu->rax, [RCX] = &cpu->rcx, [RBP] = &cpu->rbp, [RSI] = &cpu->rsi, [RDI] = &cpu->rdi
	};
	struct position position;

	if (!cache_find_position(cpu->rip, &position)) {
		/* Reading the program's code has faulted, as running it would have. */
		if (loaded)
			store_registers(loaded);
		return False;
	}
	if (position.borrowed != NOT_BORROWED)
		*borrowable[position.borrowed] = run_scratch.borrowed;
	slot_page[0] += position.uncounted;
	observe_fault(position.address, raw_pointer(cpu->rip), cpu->rcx);

	fault.exit = (struct exit){ position.address, cpu->rip, EXIT_FAULT };
	fault.uncounted = position.uncounted;
	fault.signal = signal;
	fault.info = *info;
	fault.context = *context;
	if ((Addr)info->_sifields._sigfault._addr == cpu->rip)
		fault.info._sifields._sigfault._addr = raw_pointer(position.address);
	run_scratch.exit = (Addr)&fault.exit;
	cpu->rip = (Addr)run_leave;
	return True;
}

/* The frame's vector registers, which follow these bytes, are the core's concern. */
#define FLOATS_BYTES __builtin_offsetof(struct _vki_fpstate, xmm_space)

/* The kernel gives a handler a fresh FPU. */
void tuned_enter_handler(ThreadId tid, struct vki_ucontext *context)
{
	struct thread_floats floats;

	VG_(get_shadow_regs_area)(tid, (UChar *)&floats, SHADOW, 0, sizeof(floats));
	if (floats.is_set)
		VG_(memcpy)(context->uc_mcontext.fpstate, &floats.saved, FLOATS_BYTES);
	VG_(set_shadow_regs_area)(tid, SHADOW, 0, FLOATS_BYTES, (const UChar *)&initial_floats);
}

void tuned_leave_handler(ThreadId tid, const struct vki_ucontext *context)
{
	struct _vki_fpstate floats = *context->uc_mcontext.fpstate;

	floats.mxcsr &= MXCSR_BITS;
	VG_(set_shadow_regs_area)(tid, SHADOW, 0, FLOATS_BYTES, (const UChar *)&floats);
}
