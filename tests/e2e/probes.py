"""Small programs that print what they see of their process. Each must print the same under the exact counter,
on any CPU. A value is the body of main()."""

HEADERS = """alloca elf errno fcntl fenv pthread setjmp signal spawn stdio stdlib string ucontext unistd
    sys/auxv sys/mman sys/prctl sys/resource sys/stat sys/syscall sys/time sys/wait
    valgrind/valgrind""".split()
PRELUDE = "".join(f"#if __has_include(<{name}.h>)\n#include <{name}.h>\n#endif\n" for name in HEADERS)
PRELUDE += r"""
#ifndef RUNNING_ON_VALGRIND
#define RUNNING_ON_VALGRIND 0
#endif
#define RW (PROT_READ | PROT_WRITE)
#define RX (PROT_READ | PROT_EXEC)
#define ANONYMOUS(size, rights) mmap(0, size, rights, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
#define LIMIT(name, soft) setrlimit(RLIMIT_##name, &(struct rlimit){ soft, hard_limit(RLIMIT_##name) })
#define HANDLE(number, handler, flags) \
    sigaction(number, &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO | (flags) }, 0)
#define IN_CHILD(...) { int status; fflush(0); if (!fork()) { __VA_ARGS__; fflush(0); _exit(0); } \
                        wait(&status); printf("status %x\n", status & ~0x80); }
#define RETURNING(n) (unsigned char[8]) RETURN_CODE(n)
#ifdef __x86_64__
#define RETURN_CODE(n) { 0xb8, n, 0, 0, 0, 0xc3 }
#define UNDEFINED "ud2"
#define BREAKPOINT "int3"
#define LOAD_UNUSED "mov (%0), %%eax; xor %%eax, %%eax"
#define SCRATCH "rax"
#define LIMIT_BELOW_STACK(r) __asm__("sub $1 << 20, %%rsp; mov %%rsp, %%rsi; syscall; add $1 << 20, %%rsp" \
    : "=a"(r) : "0"(SYS_getrlimit), "D"(RLIMIT_DATA) : "rcx", "rsi", "r11")
#define SAVED_ROUNDING(context) ((ucontext_t *)context)->uc_mcontext.fpregs->mxcsr
#else
#define RETURN_CODE(n) { (n) << 5, 0, 0x80, 0x52, 0xc0, 0x03, 0x5f, 0xd6 }
#define UNDEFINED ".inst 0"
#define BREAKPOINT "brk 0"
#define LOAD_UNUSED "ldr x9, [%0]; mov x9, 0"
#define SCRATCH "x9"
#define LIMIT_BELOW_STACK(r) __asm__("sub sp, sp, 1 << 20; mov x0, 2; mov x1, sp; mov x8, 163; svc 0;" \
    "add sp, sp, 1 << 20; mov %0, x0" : "=r"(r) : : "x0", "x1", "x8")
#define SAVED_ROUNDING(context) ((unsigned *)((ucontext_t *)context)->uc_mcontext.__reserved)[3]
#endif

sigjmp_buf escape;
volatile int caught;
rlim_t hard_limit(int name) { struct rlimit limit; getrlimit(name, &limit); return limit.rlim_max; }
void show_code(int number, siginfo_t *info, void *context) {
    printf("%d %d\n", number, info->si_code); siglongjmp(escape, 1); }
void *outlive(void *first) { pthread_join(*(pthread_t *)first, 0); IN_CHILD(puts("child")); exit(0); }
void note(int number, siginfo_t *info, void *context) { caught++; }
void edit_context(int number, siginfo_t *info, void *context) {
    printf("%x\n", SAVED_ROUNDING(context)); sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGUSR2); }
int descend(long depth) {
    volatile char frame[1000] = { 1 }; return depth ? descend(depth - 1) + frame[0] : 0; }
__attribute__((noinline, aligned(16))) int one(void) { __asm__ volatile("nop; nop"); return 1; }
int run(void *code) { __builtin___clear_cache(code, (char *)code + 8); return ((int (*)(void))code)(); }
"""

PROBES = {
    "failed_spawn": r"""
        pid_t pid; char *words[] = { "absent", 0 };
        printf("%d\n", posix_spawnp(&pid, "absent", 0, 0, words, environ));""",
    "closed_descriptors": """
        for (int fd = 3; fd < 20100; fd++) close(fd);
        syscall(SYS_close_range, 3, ~0U, 0);
        if (!fork()) execlp("echo", "echo", "child", NULL);
        wait(0);""",
    "open_descriptors": r"""
        struct stat status;
        for (int fd = 0; fd < 20100; fd += fd > 9 && fd < 16300 ? 99 : 1)
            if (fstat(fd, &status) == 0 || fcntl(fd, F_GETFD) >= 0) printf("%d\n", fd);""",
    "exec_by_descriptor": """
        char *words[] = { "echo", "by descriptor", 0 };
        fexecve(open("/bin/echo", O_RDONLY | O_CLOEXEC), words, environ);""",
    "pending_signal": r"""
        sigset_t set; sigemptyset(&set); sigaddset(&set, SIGUSR1);
        if (argc == 1) { sigprocmask(SIG_BLOCK, &set, 0); raise(SIGUSR1); execl(argv[0], "x", "y", NULL); }
        sigpending(&set);
        printf("%s %s %d\n", argv[0], (char *)getauxval(AT_EXECFN), sigismember(&set, SIGUSR1));""",
    "bad_addresses": r"""
        char *words[] = { "x", (char *)8, 0 };
        printf("%ld %m\n", syscall(SYS_execve, "/bin/true", words, 0));""",
    "new_system_calls": r"""
        long pidfd = syscall(434, getpid(), 0), how[3] = { 0 };
        printf("%ld %ld\n", pidfd, syscall(437, AT_FDCWD, "/", how, sizeof(how)));""",
    "large_heap": r"""
        char *heap = sbrk(100 << 20);
        printf("%d\n", heap != (char *)-1 && ++heap[99 << 20]);""",
    "first_thread_ends_first": """
        static pthread_t first, second;
        first = pthread_self(); pthread_create(&second, 0, outlive, &first); syscall(SYS_exit, 0);""",
    "asks_for_valgrind": r'printf("%d\n", (int)RUNNING_ON_VALGRIND);',
    # Code that changes.
    "code_in_memory_mapped_twice": r"""
        int fd = memfd_create("code", 0); ftruncate(fd, 8);
        void *bytes = mmap(0, 8, RW, MAP_SHARED, fd, 0), *code = mmap(0, 8, RX, MAP_SHARED, fd, 0);
        for (int i = 1; i < 5; i++) { memcpy(bytes, RETURNING(i), 8); printf("%d\n", run(code)); }""",
    "code_in_a_file_mapped_twice": r"""
        write(creat("code", 0700), RETURNING(7), 8);
        void *code = mmap(0, 8, RX, MAP_PRIVATE, open("code", O_RDONLY), 0);
        printf("%d\n", run(code));
        void *bytes = mmap(0, 8, RW, MAP_SHARED, open("code", O_RDWR), 0);
        for (int i = 1; i < 5; i++) { memcpy(bytes, RETURNING(i), 8); printf("%d\n", run(code)); }""",
    "code_written_to_its_file": r"""
        int fd = memfd_create("code", 0); ftruncate(fd, 8);
        void *code = mmap(0, 8, RX, MAP_PRIVATE, fd, 0);
        for (int i = 1; i < 5; i++) { pwrite(fd, RETURNING(i), 8, 0); printf("%d\n", run(code)); }""",
    "code_replaced_by_another_mapping": r"""
        void *code = ANONYMOUS(8, RX);
        for (int i = 1; i < 5; i++) {
            unlink("code"); write(creat("code", 0700), RETURNING(i), 8);
            printf("%d\n", run(mmap(code, 8, RX, MAP_PRIVATE | MAP_FIXED, open("code", O_RDONLY), 0)));
        }""",
    "code_that_may_no_longer_run": r"""
        void *code = memcpy(ANONYMOUS(8, RW | RX), RETURNING(3), 8);
        HANDLE(SIGSEGV, show_code, 0);
        for (volatile int i = 0; i < 3; i++) {
            if (!sigsetjmp(escape, 1)) printf("%d\n", ((int (*)(void))code)());
            i ? munmap(code, 8) : mprotect(code, 8, RW);
        }""",
    "code_that_cannot_be_read": r"""
        void *code = memcpy(ANONYMOUS(8, RW), RETURNING(3), 8);
        __builtin___clear_cache(code, (char *)code + 8); mprotect(code, 8, PROT_EXEC);
        printf("%d\n", ((int (*)(void))code)());""",
    "patch_that_is_dropped": r"""
        write(creat("code", 0700), RETURNING(7), 8);
        void *code = mmap(0, 8, RW, MAP_PRIVATE, open("code", O_RDONLY), 0);
        memcpy(code, RETURNING(2), 8); mprotect(code, 8, RX); printf("%d\n", run(code));
        madvise(code, 8, MADV_DONTNEED); printf("%d\n", run(code));""",
    "patched_function": r"""
        void *page = (void *)((long)one & -getpagesize());
        printf("%d\n", run(one));
        mprotect(page, getpagesize(), RW | RX); memcpy(one, RETURNING(7), 8);
        mprotect(page, getpagesize(), RX);
        printf("%d\n", run(one));""",
    "function_patched_through_proc": r"""
        int (*volatile code)(void) = one;
        printf("%d\n", code());
        int fd = open("/proc/self/mem", O_RDWR);
        for (int i = 2; i < 4; i++) { pwrite(fd, RETURNING(i), 8, (long)one); printf("%d\n", code()); }""",
    # Its own name.
    "own_file_by_any_path": r"""
        char first[999] = "", second[999] = ""; struct stat own, by_name, by_descriptor;
        readlink("/proc/thread-self/exe", first, 998);
        readlinkat(open("/proc/self", O_PATH), "exe", second, 998);
        stat(argv[0], &own); stat("/proc/self/exe", &by_name);
        fstat(open("/proc/self/../self/exe", O_RDONLY), &by_descriptor);
        printf("%s %s\n", first, second);
        printf("%d %d\n", by_name.st_ino == own.st_ino, by_descriptor.st_ino == own.st_ino);
        fflush(0);
        if (argc == 1) execl("/proc/thread-self/exe", argv[0], "again", NULL);""",
    "auxiliary_vector_from_the_kernel": r"""
        Elf64_auxv_t entries[99] = { 0 };
        printf("%d\n", prctl(0x41555856, entries, sizeof(entries), 0, 0));
        for (Elf64_auxv_t *each = entries; each->a_type; each++)
            if (each->a_type == AT_EXECFN || each->a_type == AT_ENTRY)
                printf("%d\n", each->a_un.a_val == getauxval(each->a_type));""",
    # Limits.
    "raised_stack_limit": r"""
        IN_CHILD(LIMIT(STACK, 8 << 20); descend(30000));
        IN_CHILD(LIMIT(STACK, 256 << 20); printf("%d\n", descend(30000)));""",
    "lowered_stack_limit": r"""
        LIMIT(STACK, 1 << 20);
        IN_CHILD(descend(2000));
        IN_CHILD(HANDLE(SIGSEGV, show_code, 0); if (!sigsetjmp(escape, 1)) descend(2000));
        IN_CHILD(sigaltstack(&(stack_t){ malloc(1 << 16), 0, 1 << 16 }, 0);
                 HANDLE(SIGSEGV, show_code, SA_ONSTACK); if (!sigsetjmp(escape, 1)) descend(2000));""",
    "answer_in_untouched_stack": r'long result; LIMIT_BELOW_STACK(result); printf("%ld\n", result);',
    "stack_far_below_its_pointer": r"""
        volatile char *below = (char *)__builtin_frame_address(0) - (1 << 20);
        printf("%d\n", *below);""",
    "limit_on_data": r"""
        LIMIT(DATA, 64 << 20);
        void *volatile small = malloc(8 << 20), *volatile large = malloc(512 << 20);
        printf("%d %d %d\n", !small, !large, sbrk(100 << 20) == (void *)-1);
        printf("%d %m\n", mprotect(ANONYMOUS(100 << 20, PROT_NONE), 100 << 20, RW));""",
    "limit_on_addresses": r"""
        setrlimit(RLIMIT_AS, &(struct rlimit){ 100 << 20, 100 << 20 });
        void *first = ANONYMOUS(60 << 20, PROT_NONE), *second = ANONYMOUS(60 << 20, PROT_NONE);
        printf("%d %d %lu\n", first == MAP_FAILED, second == MAP_FAILED, hard_limit(RLIMIT_AS));
        printf("%d %m\n", mremap(first, 60 << 20, 120 << 20, MREMAP_MAYMOVE) == MAP_FAILED);""",
    # Mappings.
    "shared_pages_mapped_again": r"""
        char *first = mmap(0, 9, RW, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        char *second = mremap(first, 0, 9, MREMAP_MAYMOVE);
        strcpy(first, "shared"); puts(second);""",
    "mapping_that_must_not_replace": r"""
        char *used = ANONYMOUS(9, RW); int flags = MAP_PRIVATE | MAP_ANONYMOUS | 0x100000;
        printf("%d %m\n", mmap(used, 9, RW, flags, -1, 0) == MAP_FAILED);
        munmap(used, 9);
        printf("%d\n", mmap(used, 9, RW, flags, -1, 0) == used);""",
    "mapping_at_a_free_address": r"""
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | 0x100000;
        void *low = mmap((void *)0x30000000, 9, RW, flags, -1, 0);
        printf("%p %p\n", low, mmap((void *)(1L << 38), 9, RW, flags, -1, 0));""",
    "mapping_beyond_any_memory": r'printf("%d %m\n", ANONYMOUS(1L << 60, RW) == MAP_FAILED);',
    # Signals.
    "signal_to_itself_arrives_at_once": r"""
        HANDLE(SIGUSR1, note, 0);
        syscall(424, syscall(434, getpid(), 0), SIGUSR1, 0, 0); printf("%d\n", caught);
        sigqueue(getpid(), SIGUSR1, (union sigval){ 0 }); printf("%d\n", caught);
        pthread_sigqueue(pthread_self(), SIGUSR1, (union sigval){ 0 }); printf("%d\n", caught);""",
    "signal_is_not_overtaken_by_a_call": r"""
        struct itimerval timer = { .it_value.tv_usec = 1 };
        HANDLE(SIGALRM, note, 0); setitimer(ITIMER_REAL, &timer, 0);
        while (timer.it_value.tv_usec) getitimer(ITIMER_REAL, &timer);
        signal(SIGALRM, SIG_DFL); printf("%d\n", caught);""",
    "signal_in_untouched_stack": r"""
        HANDLE(SIGUSR1, note, SA_ONSTACK);
        for (int i = 0; i < 200; i++) { *(volatile char *)alloca(1000) = 1; kill(getpid(), SIGUSR1); }
        printf("%d\n", caught);""",
    "codes_of_faults": r"""
        void (*volatile nowhere)(void) = 0; volatile char *fixed = ANONYMOUS(9, PROT_READ);
        HANDLE(SIGILL, show_code, 0); HANDLE(SIGTRAP, show_code, 0); HANDLE(SIGSEGV, show_code, 0);
        if (!sigsetjmp(escape, 1)) __asm__ volatile(UNDEFINED);
        if (!sigsetjmp(escape, 1)) __asm__ volatile(BREAKPOINT);
        if (!sigsetjmp(escape, 1)) nowhere();
        if (!sigsetjmp(escape, 1)) *fixed = 1;
        if (!sigsetjmp(escape, 1)) __asm__ volatile(LOAD_UNUSED : : "r"(8L) : SCRATCH);""",
    "context_of_a_handler": r"""
        sigset_t mask;
        HANDLE(SIGUSR1, edit_context, 0); raise(SIGUSR1);
        sigprocmask(SIG_BLOCK, 0, &mask); printf("%d\n", sigismember(&mask, SIGUSR2));""",
    "strict_seccomp": r"""
        IN_CHILD(if (prctl(PR_SET_SECCOMP, 1) == 0) write(1, "in\n", 3); syscall(SYS_exit, 3));
        IN_CHILD(prctl(PR_SET_SECCOMP, 1); getppid());""",
}


def source_of(body, more=""):
    return f"#define _GNU_SOURCE\n{PRELUDE}{more}int main(int argc, char **argv) {{ {body} return 0; }}\n"
