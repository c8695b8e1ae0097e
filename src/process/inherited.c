/* inherited.c: saves the actions of SIGCHLD and SIGXFSZ at our start, to put them back in a child. */
#include "process/inherited.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static struct sigaction on_child;
static struct sigaction on_file_size;

static void do_nothing(int signal_number)
{
	(void)signal_number;
}

int inherited_secure(struct diag *diag)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		int wrong_way = fd == STDIN_FILENO ? O_WRONLY : O_RDONLY;
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", wrong_way | O_CLOEXEC) < 0)
			return diag_errno(diag, NULL, "cannot open '/dev/null'");
	}
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &on_child);
	/* A handler, because an ignored signal would stay ignored in the programs that we start. */
	sigaction(SIGXFSZ, &(struct sigaction){ .sa_handler = do_nothing }, &on_file_size);
	return 0;
}

void inherited_restore(void)
{
	sigaction(SIGCHLD, &on_child, NULL);
	sigaction(SIGXFSZ, &on_file_size, NULL);
}
