/* Runs many short parallel loops, between which the threads of OpenMP wait for each other. */
#include <stdio.h>

enum {
	CELLS = 20000
};

int main(void)
{
	static double cells[CELLS];

	for (int round = 0; round < 200; round++) {
#pragma omp parallel for schedule(dynamic, 500)
		for (int i = 0; i < CELLS; i++)
			cells[i] += i * 0.5;
	}
	printf("%g\n", cells[CELLS - 1]);
}
