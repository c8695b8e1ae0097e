/* exec.c: the steps of becoming a command. They are apart, and not one call of execvp(), because a counter
 * that runs the command under Valgrind must stand in for execve() itself. */
#include "process/exec.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "process/spawn.h"
#include "util/cleanup.h"
#include "util/text.h"

#define SHELL "/bin/sh"

static bool is_in_path(const char *program)
{
	AUTO_FREE char *folders = text_copy(getenv("PATH") ?: "");
	struct stat status;

	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = text_printf("%s/%s", *folder ? folder : ".", program);
		if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
			return true;
	}
	return false;
}

int exec_find(const char *program, char **ret_path)
{
	if (strchr(program, '/')) {
		*ret_path = text_copy(program);
		return 0;
	}
	int result = spawn_find(program, ret_path);
	return result == -ENOENT && is_in_path(program) ? -EACCES : result;
}

static int call(const char *path, const char *const *argv, const char *const *envp, struct exec_hook hook)
{
	if (hook.call)
		return hook.call(hook.context, path, (char *const *)argv, (char *const *)envp);
	execve(path, (char *const *)argv, (char *const *)envp);
	return negative_errno();
}

/* A program for another machine must not be read as commands. */
static bool is_binary(const char *path)
{
	char start[128];
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, start, sizeof(start));

	for (ssize_t i = 0; i < size && start[i] != '\n'; i++)
		if (!start[i])
			return true;
	return false;
}

int exec_file(const char *path, const char *const *argv, const char *const *envp, struct exec_hook hook)
{
	int error = call(path, argv, envp, hook);
	if (error != -ENOEXEC || is_binary(path))
		return error;

	AUTO_ARRAY string_list words = { 0 };
	string_list_extend(&words, WORDS(SHELL, path));
	string_list_extend(&words, argv + 1);
	return call(SHELL, words.items, envp, hook);
}

int exec_explain(const char *program, int error, struct diag *diag)
{
	if (error == -ENOENT && !strchr(program, '/')) {
		diag_set(diag, NULL, "cannot run '%s': command not found", program);
	} else {
		bool lacks_interpreter = error == -ENOENT && access(program, F_OK) == 0;
		diag_set(diag, lacks_interpreter ? "the file exists, but its interpreter does not" : NULL,
			 "cannot run '%s': %s", program, strerror(-error));
	}
	return error == -ENOENT || error == -ENOTDIR ? EXEC_NOT_FOUND : EXEC_CANNOT_RUN;
}

int exec_become(const char *const *argv, const char *const *envp, struct diag *diag)
{
	AUTO_FREE char *path = NULL;

	int error = exec_find(argv[0], &path);
	if (error >= 0)
		error = exec_file(path, argv, envp, (struct exec_hook){ 0 });
	int status = exec_explain(argv[0], error, diag);
	diag_print(diag);
	return status;
}

bool exec_sheds_counters(const char *path)
{
	struct stat file;
	struct statvfs mount;

	if (stat(path, &file) < 0)
		return false;
	if (access(path, R_OK) < 0)
		return true;

	bool grants = (file.st_mode & S_ISUID && file.st_uid != getuid()) ||
		      (file.st_mode & S_ISGID && file.st_gid != getgid()) ||
		      (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
	return grants && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 && statvfs(path, &mount) == 0 &&
	       !(mount.f_flag & ST_NOSUID);
}
