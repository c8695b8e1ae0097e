/* SPDX-License-Identifier: GPL-2.0-or-later */
/* random.c: gives the program the same random bytes in each run. The kernel still makes each call, so errors
 * and short reads stay as they are, and we write over what it has delivered. */
#include "vgtool/steady/held.h"

enum {
	AUXV_RANDOM = 25,
	AUXV_RANDOM_BYTES = 16,
	DEVICE_RANDOM = 1 << 8 | 8,
	DEVICE_URANDOM = 1 << 8 | 9,
};

/* This is the generator SplitMix64. Its bytes look random to any test, and are no secret. */
ULong random_next(void)
{
	ULong word = steady_kept.random += 0x9e3779b97f4a7c15ULL;

	word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9ULL;
	word = (word ^ word >> 27) * 0x94d049bb133111ebULL;
	return word ^ word >> 31;
}

static void fill(void *bytes, SizeT size)
{
	for (SizeT done = 0; done < size; done += sizeof(ULong)) {
		ULong word = random_next();
		VG_(memcpy)
		((UChar *)bytes + done, &word, size - done < sizeof(word) ? size - done : sizeof(word));
	}
}

void random_start(void)
{
	for (const UWord *entry = VG_(client_auxv); entry[0]; entry += 2)
		if (entry[0] == AUXV_RANDOM)
			fill(raw_pointer(entry[1]), AUXV_RANDOM_BYTES);
}

static void fill_pieces(const struct vki_iovec *piece, SizeT size)
{
	for (; size > 0; piece++) {
		SizeT part = piece->iov_len < size ? piece->iov_len : size;
		fill(piece->iov_base, part);
		size -= part;
	}
}

static Bool is_random_device(struct vki_stat file)
{
	return VKI_S_ISCHR(file.st_mode) && (file.st_rdev == DEVICE_RANDOM || file.st_rdev == DEVICE_URANDOM);
}

void random_after_success(UInt number, const UWord *args, UWord result)
{
	if (number == SYS_getrandom)
		fill(raw_pointer(args[0]), result);
	if (!is_read(number) || !is_random_device(status_of(args[0])))
		return;
	if (number != SYS_read && number != SYS_pread64)
		fill_pieces(raw_pointer(args[1]), result);
	else
		fill(raw_pointer(args[1]), result);
}
