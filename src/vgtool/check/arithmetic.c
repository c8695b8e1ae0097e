/* SPDX-License-Identifier: MIT */
/* arithmetic.c: prints the results of integer and floating-point arithmetic of every width, and of the C
 * library's routines that are written for the CPU. They must be the same under the tool. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	ROUNDS = 2000,
	TEXT_BYTES = 300,
};

static uint64_t digest;

static void add(uint64_t value)
{
	digest = (digest ^ value) * 0x100000001b3 + (digest >> 29);
}

static void add_double(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	add(bits);
}

/* Numbers of all sizes and both signs, and so now and then two equal ones. */
static uint64_t next_number(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005 + 1442695040888963407;
	return (uint64_t)((int64_t)(state << 11 | state >> 53) >> (state >> 58));
}

#define ADD_INTEGERS(type)                                        \
	do {                                                      \
		type a = (type)x, b = (type)y, c;                 \
		add(__builtin_add_overflow(a, b, &c) + 2ULL * c); \
		add(__builtin_sub_overflow(a, b, &c) + 2ULL * c); \
		add(__builtin_mul_overflow(a, b, &c) + 2ULL * c); \
		add(a < b ? a ^ b : a & ~b);                      \
		add(b > 0 ? a / b + a % b : a >> (y & 7));        \
	} while (0)

static void add_integers(uint64_t x, uint64_t y)
{
	ADD_INTEGERS(int8_t); /* NOLINT(bugprone-signed-char-misuse) */
	ADD_INTEGERS(uint8_t);
	ADD_INTEGERS(int16_t);
	ADD_INTEGERS(uint16_t);
	ADD_INTEGERS(int32_t);
	ADD_INTEGERS(uint32_t);
	ADD_INTEGERS(int64_t);
	ADD_INTEGERS(uint64_t);
	add((uint64_t)((unsigned __int128)x * y >> 64));
	add(__builtin_clzll(x | 1) + __builtin_popcountll(y) + __builtin_bswap64(x));
}

static void add_floats(uint64_t x, uint64_t y)
{
	double a = (double)(int64_t)x, b = (double)(y | 1);

	add_double(a / b + a * b - sqrt(b));
	add_double((float)a / (float)b);
	add_double(floor(a / 7) + fmax(a, b));
	add((uint64_t)(int64_t)(a / 3) + (a < b));
}

static void add_text(uint64_t x, uint64_t y)
{
	static char text[TEXT_BYTES], copy[TEXT_BYTES];
	size_t length = x % (TEXT_BYTES - 1);

	memset(text, 'a' + (int)(y % 26), length);
	text[length] = '\0';
	text[y % TEXT_BYTES / 2] = 'Z';
	add(strlen(text) + strcspn(text, "Zq") + (memcmp(text, copy, length) < 0));
	memmove(copy, text, length + 1);
}

int main(void)
{
	static void (*const parts[])(uint64_t x, uint64_t y) = { add_integers, add_floats, add_text };

	for (size_t part = 0; part < sizeof(parts) / sizeof(*parts); part++) {
		for (int round = 0; round < ROUNDS; round++) {
			uint64_t x = next_number();
			parts[part](x, next_number());
		}
		printf("%" PRIx64 "\n", digest);
	}
	return 0;
}
