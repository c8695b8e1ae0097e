"""Small programs that wait for the clock, for threads or for signals. Each prints the same under --steady as
without, on any CPU and under any load. A value is the body of main()."""

import probes

HEADERS = """poll sched semaphore stdatomic time linux/futex sys/epoll sys/random sys/select sys/socket
    sys/signalfd sys/timerfd sys/uio""".split()
PRELUDE = "".join(f"#include <{name}.h>\n" for name in HEADERS)
PRELUDE += r"""
#define MS 1000000L
#define SHOW(...) printf("%s: %ld\n", #__VA_ARGS__, (long)(__VA_ARGS__))
#define LASTS(ms, ...) { long since = now(CLOCK_MONOTONIC); errno = 0; SHOW(__VA_ARGS__); \
                         printf("%d %d\n", errno, now(CLOCK_MONOTONIC) - since >= (ms) * MS); }
#define SPAN(ms) (&(struct timespec){ (ms) / 1000, (ms) % 1000 * MS })

long now(clockid_t clock) {
    struct timespec time; clock_gettime(clock, &time); return time.tv_sec * 1000 * MS + time.tv_nsec; }
struct timespec *after(clockid_t clock, long ms) {
    static __thread struct timespec time; long moment = now(clock) + ms * MS;
    time = (struct timespec){ moment / (1000 * MS), moment % (1000 * MS) }; return &time; }
pthread_t start(void *(*function)(void *), long argument) {
    pthread_t thread; pthread_create(&thread, 0, function, (void *)argument); return thread; }

atomic_int flag, sum;
int ends[2];
sem_t token;
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
void *spin(void *unused) { while (!flag) continue; return 0; }
void *yield(void *unused) { while (!flag) sched_yield(); return 0; }
void *block(void *unused) { sem_t never; sem_init(&never, 0, 0); for (;;) sem_wait(&never); }
void *hold(void *unused) { pthread_mutex_lock(&lock); flag = 1; return block(0); }
void *raise_flag(void *ms) { usleep((long)ms * 1000); flag = 1; return 0; }
void *echo(void *fd) { for (char c; read((long)fd, &c, 1) == 1;) write((long)fd, &c, 1); return 0; }
void *drain(void *fd) {
    static char b[999]; for (int n; (n = read((long)fd, b, 999)) > 0;) sum += n; return 0; }
void *add(void *n) { for (long i = 0; i < (long)n; i++) {
    pthread_mutex_lock(&lock); sum = sum + 1; if (i % 99 == 0) sched_yield(); pthread_mutex_unlock(&lock); }
    return 0; }
void *take(void *unused) { SHOW(sem_wait(&token) ? errno : 0); flag = 1; return 0; }
void *fork_with_threads(void *unused) { IN_CHILD(pthread_join(start(add, 5), 0); SHOW(sum)); return 0; }
void *crash(void *unused) { usleep(1000); abort(); }
void *leave(void *unused) { usleep(1000); exit(3); }
void *run_echo(void *unused) { execl("/bin/echo", "echo", "replaced", NULL); return 0; }
void *last(void *unused) { usleep(1000); puts("last"); fflush(0); syscall(SYS_exit, 0); return 0; }
"""

TIMEOUTS = r"""pipe(ends); sem_init(&token, 0, 0);
    struct pollfd one = { ends[0], POLLIN }; sigset_t all; sigfillset(&all);
    LASTS(9, nanosleep(SPAN(9), 0));
    LASTS(9, clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, after(CLOCK_REALTIME, 9), 0));
    LASTS(9, clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, after(CLOCK_MONOTONIC, 9), 0));
    LASTS(0, clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, SPAN(1), 0));
    LASTS(0, nanosleep(&(struct timespec){ 0, -1 }, 0));
    LASTS(9, poll(&one, 1, 9));
    LASTS(0, poll(&one, 1, 0));
    LASTS(9, ppoll(&one, 1, SPAN(9), &all));
    fd_set set; FD_ZERO(&set); FD_SET(ends[0], &set); struct timeval left = { 0, 9000 };
    LASTS(9, select(ends[0] + 1, &set, 0, 0, &left)); SHOW(FD_ISSET(ends[0], &set)); SHOW(left.tv_usec);
    LASTS(9, pselect(0, 0, 0, 0, SPAN(9), &all));
    LASTS(9, epoll_pwait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, 9, &all));
    LASTS(9, sigtimedwait(&all, 0, SPAN(9)));
    LASTS(9, sem_timedwait(&token, after(CLOCK_REALTIME, 9)));
    LASTS(9, syscall(SYS_futex, &sum, FUTEX_WAIT, 0, SPAN(9)));
    LASTS(9, syscall(SYS_futex, &sum, FUTEX_WAIT_PRIVATE, 0, SPAN(9)));
    LASTS(0, syscall(SYS_futex, &sum, FUTEX_WAIT_PRIVATE, 1, SPAN(9)));
    pthread_mutex_lock(&lock);
    LASTS(9, pthread_cond_timedwait(&condition, &lock, after(CLOCK_REALTIME, 9)));
    struct timespec kept = *SPAN(2); nanosleep(&kept, &kept); SHOW(kept.tv_nsec);"""

# These also give the same count each time.
STEADY = {
    "timeouts": TIMEOUTS,
    "timeouts beside a sleeping thread": f"start(block, 0); {TIMEOUTS}",
    "timeouts beside a spinning thread": f"start(spin, 0); {TIMEOUTS}",
    "a busy wait on each clock": """
        for (long end = now(CLOCK_MONOTONIC) + 9 * MS; now(CLOCK_MONOTONIC) < end;);
        for (long end = now(CLOCK_REALTIME) + 9 * MS; now(CLOCK_REALTIME) < end;);
        for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() < end;);
        SHOW(now(CLOCK_MONOTONIC) < now(CLOCK_MONOTONIC) + 1);""",
    "threads that spin or yield until a sleeper wakes": """
        pthread_t a = start(spin, 0), b = start(yield, 0); start(raise_flag, 20);
        SHOW(pthread_join(a, 0) + pthread_join(b, 0));""",
    "a contended lock": """pthread_t threads[8];
        for (int i = 0; i < 8; i++) threads[i] = start(add, 500);
        for (int i = 0; i < 8; i++) pthread_join(threads[i], 0);
        SHOW(sum);""",
    "threads that come and go": "for (int i = 0; i < 50; i++) pthread_join(start(add, 1), 0); SHOW(sum);",
    "a socket between threads": """socketpair(AF_UNIX, SOCK_STREAM, 0, ends); start(echo, ends[1]);
        for (char c = 0; c < 99; c++) { write(ends[0], &c, 1); read(ends[0], &c, 1); sum += c; }
        SHOW(sum);""",
    "messages that pile up for a reader": """pipe(ends); pthread_t reader = start(drain, ends[0]);
        for (int i = 0; i < 200; i++) { if (i % 20 == 0) usleep(100); write(ends[1], "x", 1); }
        close(ends[1]); pthread_join(reader, 0); SHOW(sum);""",
    "a write that is larger than its pipe": """static char bytes[300000]; pipe(ends);
        pthread_t reader = start(drain, ends[0]);
        SHOW(write(ends[1], bytes, sizeof bytes)); close(ends[1]); pthread_join(reader, 0); SHOW(sum);""",
    "a timeout beside a descriptor for all signals": """sigset_t all; sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, 0); start(block, 0);
        LASTS(9, poll(&(struct pollfd){ signalfd(-1, &all, 0), POLLIN }, 1, 9));""",
    "the timeout of a socket": """socketpair(AF_UNIX, SOCK_STREAM, 0, ends); char c;
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 0, 40000 }, sizeof(struct timeval));
        LASTS(20, read(ends[0], &c, 1));""",
    "a reader that is woken by a close": """for (int i = 0; i < 30; i++) {
            pipe(ends); pthread_t reader = start(drain, ends[0]); usleep(100);
            close(ends[1]); while (pthread_tryjoin_np(reader, 0)) sched_yield(); }
        puts("over");""",
    "a reader of the standard output": """int out = dup(1); pipe(ends); dup2(ends[1], 1); close(ends[1]);
        pthread_t reader = start(drain, ends[0]); usleep(100);
        for (int i = 0; i < 200; i++) write(1, "x", 1);
        dup2(out, 1); pthread_join(reader, 0); SHOW(sum);""",
    "a cancelled thread": """pthread_t thread = start(block, 0); void *result; usleep(1000);
        pthread_cancel(thread); pthread_join(thread, &result); SHOW(result == PTHREAD_CANCELED);""",
    "a child that sleeps": "LASTS(30, fork() ? wait(0) > 0 : (usleep(30000), _exit(0), 0));",
    "an exit while threads wait": "start(block, 0); start(spin, 0); start(leave, 0); pause();",
    "the last thread ends": "start(last, 0); syscall(SYS_exit, 0);",
}

# These depend on real time or on other processes.
UNSTEADY = {
    "a signal ends or restarts a wait for a lock": """sem_init(&token, 0, 0);
        HANDLE(SIGUSR1, note, 0); HANDLE(SIGUSR2, note, SA_RESTART);
        pthread_t thread = start(take, 0);
        while (!flag) { pthread_kill(thread, SIGUSR1); usleep(2000); }
        pthread_join(thread, 0); thread = start(take, 0);
        for (int i = 0; i < 5; i++) { usleep(2000); pthread_kill(thread, SIGUSR2); }
        sem_post(&token); pthread_join(thread, 0);""",
    "a timer ends a sleep": """HANDLE(SIGALRM, note, 0); struct timespec left;
        LASTS(20, (ualarm(20000, 20000), nanosleep(SPAN(900000), &left)));
        SHOW(left.tv_sec > 800 && left.tv_sec < 900);""",
    "a sleep that a timer keeps cutting short": """HANDLE(SIGALRM, note, 0); start(block, 0);
        ualarm(5000, 5000); struct timespec *end = after(CLOCK_MONOTONIC, 60);
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, end, 0)); puts("over");""",
    "a sleep that another process keeps cutting short": """HANDLE(SIGUSR1, note, 0);
        usleep(1000); pid_t child = fork();
        if (!child) { start(block, 0); struct timespec *end = after(CLOCK_MONOTONIC, 60);
            while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, end, 0)); _exit(0); }
        while (!waitpid(child, 0, WNOHANG)) { kill(child, SIGUSR1); usleep(5000); } puts("over");""",
    "a timer that is set for a moment": """long expiries; int timer = timerfd_create(CLOCK_REALTIME, 0);
        LASTS(20, (timerfd_settime(timer, TFD_TIMER_ABSTIME,
            &(struct itimerspec){ .it_value = *after(CLOCK_REALTIME, 20) }, 0),
            read(timer, &expiries, 8)));""",
    "a lock with priorities times out": """pthread_mutexattr_t kind; pthread_mutexattr_init(&kind);
        pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT); pthread_mutex_init(&lock, &kind);
        sem_init(&token, 0, 0); start(hold, 0); while (!flag) sched_yield();
        LASTS(9, pthread_mutex_timedlock(&lock, after(CLOCK_REALTIME, 9)));""",
    "a wait for a lock on a file": """int file = fileno(tmpfile()); char c; pipe(ends);
        LASTS(30, fork() ? read(ends[0], &c, 1) + lockf(file, F_LOCK, 0)
                         : (lockf(file, F_LOCK, 0), write(ends[1], "x", 1), usleep(30000), _exit(0), 0));""",
    "a fork in a thread": "start(block, 0); pthread_join(start(fork_with_threads, 0), 0);",
    "an exec in a thread": "start(spin, 0); start(run_echo, 0); pause();",
    "a crash while threads wait": "IN_CHILD(start(block, 0); start(spin, 0); start(crash, 0); pause());",
    "a pipe ends though a thread has started": """pipe(ends); char c;
        pthread_join(start(add, 1), 0); close(ends[1]); SHOW(read(ends[0], &c, 1));""",
}


def source_of(body):
    return probes.source_of(body, PRELUDE)
