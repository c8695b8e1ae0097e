"""C programs whose costs are known, for the tuned part, the core alone and arm64 alike. None prints, since
the C library would allocate a buffer for that."""

PRELUDE = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#define CHECK(condition) ((condition) ? (void)0 : _exit(99))
"""
FLAGS = ("-w", "-O2", "-fno-builtin", "-pthread")

# Each has its allocations, allocated bytes and peak.
HEAPS = {
    "nothing": ("int main(void) { free(NULL); }", (0, 0, 0)),
    "family": (
        """int main(void) {
            void *blocks[] = { malloc(1), calloc(2, 5), memalign(64, 100), aligned_alloc(8, 1000),
                               valloc(10000), pvalloc(102400), realloc(NULL, 1000000), malloc(0),
                               reallocarray(NULL, 10, 1000000), NULL };
            CHECK(posix_memalign(&blocks[9], 256, 20) == 0);
            for (int i = 0; i < 10; i++) free(blocks[i]);
            malloc(5000000);
        }""",
        (11, 16_113_531, 11_113_531),
    ),
    "realloc": (
        """int main(void) {
            char *block = malloc(100), *fence = malloc(1);
            block = realloc(block, 5000);
            block = reallocarray(block, 2, 100);
            CHECK(realloc(block, 0) == NULL);
            malloc(4900);
        }""",
        (5, 10_201, 5001),
    ),
    "failures": (
        """int main(void) {
            void *block = malloc(1000), *other = block;
            CHECK(!malloc(SIZE_MAX / 2) && !calloc(SIZE_MAX / 2, 4) && posix_memalign(&other, 3, 8) != 0);
            CHECK(!realloc(block, SIZE_MAX / 2) && !reallocarray(block, 1UL << 32, 1UL << 32));
            malloc(10);
        }""",
        (2, 1010, 1010),
    ),
    "tail-calls": (
        """__attribute__((noinline)) void *get(size_t size) { return malloc(size); }
        __attribute__((noinline)) void drop(void *block) { free(block); }
        int main(void) { for (int i = 0; i < 100; i++) drop(get(i)); }""",
        (100, 4950, 99),
    ),
    "many-blocks": (
        """static void *blocks[50000];
        int main(void) {
            for (int i = 0; i < 50000; i++) blocks[i] = malloc(i % 500);
            for (int i = 0; i < 50000; i++) free(blocks[i * 7919L % 50000]);
            malloc(12475001);
        }""",
        (50_001, 24_950_001, 12_475_001),
    ),
    "processes": (
        """int main(int argc, char **argv) {
            if (argc > 1) return !malloc(3500);
            void *inherited = malloc(1000);
            for (int i = 0; i < 4; i++) {
                if (fork()) continue;
                if (i == 0) free(inherited);
                malloc(i == 0 ? 3900 : 3000);
                if (i == 1) execl(argv[0], argv[0], "again", NULL);
                raise(SIGKILL);
            }
            while (wait(NULL) > 0) continue;
        }""",
        (6, 17_400, 4000),
    ),
    "handler-inside-malloc": (
        """static char arena[1 << 16], other_stack[1 << 16];
        static size_t used;
        static sigjmp_buf away;
        __attribute__((noinline)) void *malloc(size_t size) {
            if (size == 100) raise(SIGUSR1);
            if (size == 666) siglongjmp(away, 1);
            return arena + (used += size) - size;
        }
        __attribute__((noinline)) void free(void *block) { __asm__ volatile("" : : "r"(block)); }
        static void on_signal(int signal) { free(malloc(7)); }
        __attribute__((noinline)) static void deeper(void) { free(malloc(1000)); __asm__ volatile(""); }
        int main(void) {
            sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
            sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK }, NULL);
            for (volatile int i = 0; i < 20; i++) {
                if (!sigsetjmp(away, 0)) malloc(666);
                deeper();
            }
            malloc(100);
        }""",
        (22, 20_107, 1000),
    ),
}

# Each has how often it makes some of its system calls.
CALLS = {
    "plain": (
        """int main(void) {
            int fd = open("/dev/null", O_WRONLY);
            for (int i = 0; i < 128; i++) write(fd, "x", 1);
            CHECK(write(-1, "x", 1) < 0 && syscall(500) < 0 && syscall(9999) < 0);
        }""",
        {"write": 129, "exit_group": 1, "syscall_500": 1, "other": 1},
    ),
    "clocks": (
        """int main(void) {
            struct timespec now;
            for (int i = 0; i < 10; i++) {
                clock_gettime(CLOCK_MONOTONIC, &now), clock_getres(CLOCK_REALTIME, &now), time(NULL);
                gettimeofday(&(struct timeval){ 0 }, NULL);
                clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
            }
        }""",
        {"clock_gettime": 10, "clock_getres": 0, "gettimeofday": 0, "time": 0},
    ),
    "answered-by-the-tool": (
        """int main(int argc, char **argv) {
            for (int i = 0; i < 3; i++) execl("/nowhere", "x", NULL);
            if (argc == 1) execl(argv[0], argv[0], "again", NULL);
        }""",
        {"execve": 7, "exit_group": 1},
    ),
    "restarted": (
        """static int ends[2], ticks;
        static void on_tick(int signal) { if (++ticks == 5) write(ends[1], "x", 1); }
        int main(void) {
            char byte;
            pipe(ends);
            signal(SIGALRM, on_tick);
            setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 20000 }, { 0, 20000 } }, NULL);
            CHECK(readv(ends[0], &(struct iovec){ &byte, 1 }, 1) == 1);
        }""",
        {"readv": 1, "write": 1},
    ),
    "abandoned": (
        """static sigjmp_buf away;
        static void on_tick(int signal) { siglongjmp(away, 1); }
        int main(void) {
            sigset_t alarm, none = { 0 };
            sigfillset(&alarm);
            sigprocmask(SIG_BLOCK, &alarm, NULL);
            signal(SIGALRM, on_tick);
            for (volatile int i = 0; i < 3; i++)
                if (!sigsetjmp(away, 1)) ualarm(100000, 0), sigsuspend(&none);
        }""",
        {"rt_sigsuspend": 3},
    ),
    "threads-and-children": (
        """static void *work(void *unused) { for (int i = 0; i < 50; i++) getppid(); return NULL; }
        int main(void) {
            pthread_t threads[3];
            for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, work, NULL);
            for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
            if (!fork()) work(NULL), raise(SIGKILL);
            wait(NULL);
        }""",
        {"getppid": 200, "clone": 4, "clone3": 0, "exit": 3, "exit_group": 1},
    ),
}

# The first word is how many blocks it is to allocate in each of two regions.
REGIONS = """#include <perfward/region.h>
    int main(int argc, char **argv) {
        struct perfward_region region;
        int n = atoi(argv[1]);
        perfward_region_open(&region);
        void *before = malloc(1000000);
        PERFWARD_REGION_MEASURE(&region) {
            for (int i = 0; i < n; i++) malloc(100), getppid();
            write(1, "disable\\n", 8);
            if (!fork()) _exit(!malloc(50));
            wait(NULL);
        }
        free(malloc(2000000)), getppid(), free(before);
        PERFWARD_REGION_MEASURE(&region)
            for (int i = 0; i < n; i++) free(malloc(70));
    }"""


def source_of(body):
    return PRELUDE + body
