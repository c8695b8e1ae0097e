/* pairing.c: the ways to time two commands that were candidates for `perfward time`. For one command on both
 * sides, it prints each way's standard deviation of the ratio of CPU times in a pair, in percent. */
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"

enum way {
	IN_TURNS,
	ON_TWO_CORES,
	ON_ONE_CORE,
	IN_SLICES,
	N_WAYS
};

enum {
	SLICE_US = 1000
};

static pid_t start(char **argv, int core)
{
	pid_t pid = fork();
	if (pid != 0) {
		setpgid(pid, pid);
		return pid;
	}
	cpu_set_t cores;
	CPU_ZERO(&cores);
	if (core >= 0) {
		CPU_SET(core, &cores);
		sched_setaffinity(0, sizeof(cores), &cores);
	}
	setpgid(0, 0);
	if (freopen("/dev/null", "w", stdout))
		execvp(argv[0], argv);
	_exit(1);
}

/* Gives the CPU time, or 0 if the options say not to wait and the command still runs. */
static double finish(pid_t pid, int options)
{
	struct rusage usage;
	int status;
	if (wait4(pid, &status, options, &usage) != pid)
		return 0;
	if (status != 0)
		exit(1);
	return (double)(clock_timeval_ns(usage.ru_utime) + clock_timeval_ns(usage.ru_stime));
}

static double log_ratio(char **argv, enum way way)
{
	int core = way == ON_ONE_CORE ? sched_getcpu() : -1;
	double cpu[2] = { 0 };
	pid_t pids[2] = { start(argv, core) };

	if (way == IN_TURNS)
		cpu[0] = finish(pids[0], 0);
	pids[1] = start(argv, core);
	for (int side = 0; way == IN_SLICES && cpu[0] == 0 && cpu[1] == 0; side = !side) {
		kill(-pids[!side], SIGSTOP);
		kill(-pids[side], SIGCONT);
		usleep(SLICE_US);
		cpu[side] = finish(pids[side], WNOHANG);
	}
	for (int side = 0; side < 2; side++) {
		if (cpu[side] == 0) {
			kill(-pids[side], SIGCONT);
			cpu[side] = finish(pids[side], 0);
		}
	}
	return log(cpu[1] / cpu[0]);
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		fputs("usage: bench-pairing PAIRS COMMAND…\n", stderr);
		return 2;
	}
	long pairs = strtol(argv[1], NULL, 10);
	double squares[N_WAYS] = { 0 };
	for (long pair = 0; pair < pairs; pair++)
		for (enum way way = 0; way < N_WAYS; way++)
			squares[way] += pow(log_ratio(argv + 2, way), 2);
	for (enum way way = 0; way < N_WAYS; way++)
		printf("%.2f%c", 100 * sqrt(squares[way] / (double)pairs), way + 1 < N_WAYS ? ' ' : '\n');
	return 0;
}
