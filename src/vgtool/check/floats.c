/* SPDX-License-Identifier: MIT */
/* floats.c: prints what stock Valgrind gets wrong in floating point: long double, rounding modes and
 * exception flags, also across a system call and a signal. The tool must get it right, or say that it cannot.
 */
#include <fenv.h>
#include <signal.h>
#include <stdio.h>

static volatile double one = 1, three = 3, zero, result;
static volatile long double long_one = 1;

static void in_handler(int number)
{
	(void)number;
	fesetround(FE_TOWARDZERO); /* NOLINT(bugprone-signal-handler) */
	result = one / zero;
}

int main(void)
{
	static const int modes[] = { FE_TONEAREST, FE_UPWARD, FE_DOWNWARD };

	signal(SIGUSR1, in_handler);
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		feclearexcept(FE_ALL_EXCEPT);
		fesetround(modes[i]);
		result = i ? one / three : zero / zero;
		raise(SIGUSR1);
		printf("%x", fetestexcept(FE_ALL_EXCEPT));
		printf(" %a %La\n", one / three, long_one / 3);
	}
	return 0;
}
