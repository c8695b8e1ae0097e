/* SPDX-License-Identifier: GPL-2.0-or-later */
/* exits.c: makes the way from one translated block to the next cheaper, by rewriting VEX's machine code.
 *
 * For each branch VEX emits a jump around a store to the guest's RIP and a second jump, and it begins each
 * block with a jump around the timeslice's end. Those slow paths move behind the block's code here, as stubs.
 * Once Valgrind has chained a stub to its target, the branch itself is pointed there: one jump, and no store.
 */
#include "vgtool/tool.h"

enum {
	MAX_STUBS = 256,
	MAX_STUB_BYTES = 32,
	CHAIN_BYTES = 13,    /* movabs $chain_me, %r11; call *%r11: what Valgrind patches */
	SHORT_STORE = 14,    /* mov $imm32, %r11; mov %r11, RIP(%rbp) */
	LONG_STORE = 17,     /* the same with movabs */
	DISPATCH_BYTES = 10, /* mov $dispatcher, %r11; jmp *%r11 */
	CONDITION_BYTES = 2,
	JCC_SHORT = 0x70,
	JCC_NEAR = 0x80, /* after 0x0f */
	JMP_NEAR = 0xe9,
	CONDITION_SIGN = 0x8,
};

/* decl COUNTER(%rbp); jns 1f; jmp *FAILADDR(%rbp); 1: */
static const UChar timeslice_check[] = { 0xff, 0x4d, 0x08, 0x79, 0x03, 0xff, 0x65, 0x00 };
enum {
	DECREMENT_BYTES = 3,
	OUR_CHECK_BYTES = DECREMENT_BYTES + 6
};

static const UChar store_r11_to_rip[] = { 0x4c, 0x89, 0x9d, GUEST(RIP), 0, 0, 0 };
static const UChar load_r11[] = { 0x49, 0xbb };
static const UChar call_r11[] = { 0x41, 0xff, 0xd3 };

/* Follows each stub that can be chained. Both distances lead back from here. */
struct __attribute__((packed)) stub_links {
	UShort to_branch_end;
	UChar to_stub;
};

static struct stub {
	UInt branch_end; /* in the block's code, after the branch's 32-bit displacement */
	UInt size;
	Bool chains;
	UChar code[MAX_STUB_BYTES];
} stubs[MAX_STUBS];
static UInt n_stubs;

void exits_begin_block(void)
{
	n_stubs = 0;
}

static struct stub *add_stub(UInt branch_end)
{
	tl_assert(n_stubs < MAX_STUBS);
	stubs[n_stubs].branch_end = branch_end;
	return &stubs[n_stubs++];
}

static Int replace_timeslice_check(UChar *code, Addr guest_address)
{
	struct stub *stub = add_stub(OUR_CHECK_BYTES);
	UChar *end = stub->code;

	/* Whoever jumped here did not set RIP. */
	end = code_put(end, load_r11, sizeof(load_r11));
	end = code_put(end, &guest_address, sizeof(guest_address));
	end = code_put(end, store_r11_to_rip, sizeof(store_r11_to_rip));
	end = code_put(end, timeslice_check + sizeof(timeslice_check) - 3, 3);
	stub->size = end - stub->code;
	stub->chains = False;

	code[DECREMENT_BYTES] = 0x0f;
	code[DECREMENT_BYTES + 1] = JCC_NEAR | CONDITION_SIGN;
	return OUR_CHECK_BYTES;
}

static Bool is_direct_exit(const UChar *code, Int size)
{
	return size >= SHORT_STORE + CHAIN_BYTES && size <= CONDITION_BYTES + LONG_STORE + CHAIN_BYTES &&
	       code_matches(code + size - sizeof(call_r11), call_r11, sizeof(call_r11)) &&
	       code_matches(code + size - CHAIN_BYTES - sizeof(store_r11_to_rip), store_r11_to_rip,
			    sizeof(store_r11_to_rip));
}

/*
 * Returns and indirect jumps all go through one look-up in Valgrind's dispatcher. A copy of its first probe
 * in each block saves a jump, and lets the CPU predict each place by itself. Should the hash ever differ from
 * the dispatcher's, the probe just misses.
 */
static const UChar probe[] = {
	0x48, 0x8b, 0x85, GUEST(RIP), 0, 0, 0, /* mov RIP(%rbp), %rax */
	0x48, 0x89, 0xc2,                      /* mov %rax, %rdx */
	0x48, 0xc1, 0xea, 0x0d,                /* shr $13, %rdx */
	0x31, 0xc2,                            /* xor %eax, %edx */
	0x81, 0xe2, 0xff, 0x1f,       0, 0,    /* and $8191, %edx */
	0xc1, 0xe2, 0x06,                      /* shl $6, %edx */
	0x81, 0xc2,                            /* add $tt_fast, %edx, up to its operand */
};
static const UChar jump_on_hit[] = {
	0x48, 0x39, 0x02, /* cmp %rax, (%rdx) */
	0x75, 0x03,       /* jne past the next */
	0xff, 0x62, 0x08, /* jmp *8(%rdx) */
};

static Int add_probe(UChar *code, Int size)
{
	UChar dispatch[DISPATCH_BYTES] = { 0x49, 0xc7, 0xc3, 0, 0, 0, 0, 0x41, 0xff, 0xe3 };
	UInt dispatcher = (UInt)(Addr)VG_(disp_cp_xindir);
	UInt cache = (UInt)(Addr)VG_(tt_fast);
	UChar *end = code + sizeof(store_r11_to_rip);

	code_put(dispatch + 3, &dispatcher, sizeof(dispatcher));
	if (!code_matches(end, dispatch, sizeof(dispatch)))
		return size;
	end = code_put(end, probe, sizeof(probe));
	end = code_put(end, &cache, sizeof(cache));
	end = code_put(end, jump_on_hit, sizeof(jump_on_hit));
	return code_put(end, dispatch, sizeof(dispatch)) - code;
}

Int exits_rewrite(UChar *code, Int size, UInt offset, Addr guest_address)
{
	if (offset == 0) {
		tl_assert(size == sizeof(timeslice_check) && code_matches(code, timeslice_check, size));
		return replace_timeslice_check(code, guest_address);
	}
	if (size == sizeof(store_r11_to_rip) + DISPATCH_BYTES)
		return add_probe(code, size);
	if (!is_direct_exit(code, size))
		return size;

	Bool conditional = (code[0] & 0xf0) == JCC_SHORT;
	Int skipped = conditional ? CONDITION_BYTES : 0;
	Int branch_size = (conditional ? 2 : 1) + sizeof(Int);
	struct stub *stub = add_stub(offset + branch_size);

	stub->size = size - skipped;
	stub->chains = True;
	code_put(stub->code, code + skipped, MAX_STUB_BYTES);

	/* VEX's jump is taken when the exit is not. The lowest bit inverts a condition. */
	code[1] = JCC_NEAR | ((code[0] & 0x0f) ^ 1);
	code[0] = conditional ? 0x0f : JMP_NEAR;
	return branch_size;
}

static void aim_branch(UChar *branch_end, const UChar *target)
{
	Long distance = target - branch_end;
	Int displacement = (Int)distance;

	/* Out of reach, the branch keeps going through its stub. */
	if (distance == displacement)
		code_put(branch_end - sizeof(Int), &displacement, sizeof(Int));
}

UChar *exits_append_stubs(UChar *code, UChar *end, const UChar *limit)
{
	tl_assert(end + n_stubs * (MAX_STUB_BYTES + sizeof(struct stub_links)) < limit);

	for (const struct stub *stub = stubs; stub < stubs + n_stubs; stub++) {
		aim_branch(code + stub->branch_end, end);
		code_put(end, stub->code, MAX_STUB_BYTES);
		end += stub->size;
		if (stub->chains) {
			struct stub_links links = { end - (code + stub->branch_end), stub->size };
			end = code_put(end, &links, sizeof(links));
		}
	}
	return end;
}

/* Where a block's code goes on after the timeslice check. Forward jumps enter there. */
Int __wrap_LibVEX_evCheckSzB(VexArch host);
Int __wrap_LibVEX_evCheckSzB(VexArch host)
{
	(void)host;
	return OUR_CHECK_BYTES;
}

__typeof__(LibVEX_Chain) __real_LibVEX_Chain, __wrap_LibVEX_Chain;
VexInvalRange __wrap_LibVEX_Chain(VexArch host, VexEndness order, void *place, const void *chain_me,
				  const void *target)
{
	UChar *stub_end = (UChar *)place + CHAIN_BYTES;
	const struct stub_links *links = (const void *)stub_end;

	aim_branch(stub_end - links->to_branch_end, target);
	return __real_LibVEX_Chain(host, order, place, chain_me, target);
}

__typeof__(LibVEX_UnChain) __real_LibVEX_UnChain, __wrap_LibVEX_UnChain;
VexInvalRange __wrap_LibVEX_UnChain(VexArch host, VexEndness order, void *place, const void *target,
				    const void *chain_me)
{
	UChar *stub_end = (UChar *)place + CHAIN_BYTES;
	const struct stub_links *links = (const void *)stub_end;

	aim_branch(stub_end - links->to_branch_end, stub_end - links->to_stub);
	return __real_LibVEX_UnChain(host, order, place, target, chain_me);
}
