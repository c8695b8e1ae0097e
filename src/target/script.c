/* script.c: the shell scripts that run on a target, where perfward is not installed. They use only POSIX sh
 * and /proc, which is wherever perf is. They make no FIFOs, as Android's security policy forbids them. */
#include "target/connection.h"

/* clang-format off */

/* A coarse clock that is always there, and a fine one where date knows %N. */
#define PRINT_CLOCKS "read -r line </proc/uptime; echo \"${line%% *}\"; date +%s%N"

/* The folder belongs to the login, so that the user's command can report into it. */
const char target_script_login[] =
	"case $1 in /*) dir=$1/$2 ;; *) dir=$PWD/$1/$2 ;; esac\n"
	"mkdir -m 700 \"$dir\" || exit\n"
	"trap 'rm -rf \"$dir\"' EXIT\n"
	"trap exit HUP INT TERM PIPE\n"
	"shell=${4:-sh}\n"
	"[ \"$4\" ] && [ \"$(id -u)\" = 0 ] && shell=sh\n"
	"printf '%s\\n' \"$2$dir${3}1000\"\n"
	"$shell || echo \"cannot start '$shell'\" >&2\n"
	"exit\n";

const char target_script_server[] =
	"dir=$1 token=$2 perfs= tree= watchdog= nl='\n'\n"
	"export LC_ALL=C PERF_CONFIG=/dev/null\n"
	"umask 022\n"

	"complaint() { cat \"$dir/.complaint\"; }\n"
	"put() { printf %s \"$2\" >\"$dir/$1\"; }\n"

	/* Whether any of these processes runs. A zombie does not. */
	"alive() {\n"
	"	for pid; do\n"
	"		read -r line <\"/proc/$pid/stat\" || continue\n"
	"		case ${line##*) } in Z*) ;; *) return 0 ;; esac\n"
	"	done\n"
	"	return 1\n"
	"}\n"
	/* Whether the process that alive has just found is sleeping. */
	"asleep() { case ${line##*) } in S*) ;; *) return 1 ;; esac; }\n"

	/* Starts a perf, prints its pid, and succeeds once it counts. Its stderr goes to a file of its own,
	 * apart from what the shell says of its death. It gets both ends of its control pipe, so that it sees
	 * no hangup. We wait until it sleeps, as only then does perf stat write its last interval at the end. */
	"start_perf() {\n"
	"	base=$dir/$1; shift\n"
	"	true >\"$base.ack\" || return\n"
	"	echo enable | \"$@\" 8<>/proc/self/fd/0 9>>\"$base.ack\" >\"$base.stdout\" 2>\"$base.stderr\" &\n"
	"	perfs=\"$perfs $!\"\n"
	"	echo $!\n"
	"	while [ ! -s \"$base.ack\" ] && alive $!; do sleep 0.005; done\n"
	"	tries=0\n"
	"	while alive $! && ! asleep && [ $((tries += 1)) -le 400 ]; do sleep 0.005; done\n"
	"	[ -s \"$base.ack\" ]\n"
	"}\n"
	"perfs_alive() { alive $perfs; }\n"
	"forget_perfs() { perfs=; }\n"

	/* $tree lists the command, its descendants and, if it leads one, its session. */
	"adopt() { tree=$1; }\n"
	"tree_alive() { alive $tree; }\n"
	"signal_tree() {\n"
	"	signal=$1 more=$tree\n"
	"	while [ \"$more\" ]; do\n"
	"		more=\n"
	"		for file in /proc/[0-9]*/stat; do\n"
	"			read -r line <\"$file\" || continue\n"
	"			case \" $tree \" in *\" ${line%% *} \"*) continue ;; esac\n"
	"			set -- ${line##*) }\n"
	"			case \" $tree \" in *\" $2 \"* | *\" $4 \"*) tree=\"$tree ${line%% *}\" more=1 ;; esac\n"
	"		done\n"
	"	done\n"
	"	[ -z \"$tree\" ] || kill -s \"$signal\" $tree\n"
	"}\n"
	/* Stopped first, so that none forks between the search and the kill. */
	"kill_tree() {\n"
	"	signal_tree STOP\n"
	"	signal_tree KILL\n"
	"	tries=0\n"
	"	while tree_alive && [ $((tries += 1)) -le 500 ]; do sleep 0.01; done\n"
	"	tree=\n"
	"}\n"

	"prepare_command() { rm -f \"$dir/.go\" \"$dir/.held\" \"$dir/.ended\"; }\n"
	"find_command() { read -r tree pid sleeper <\"$dir/.held\" && echo \"$pid\"; }\n"
	"release_command() { echo >\"$dir/.go\"; " PRINT_CLOCKS "; kill -s KILL \"$sleeper\"; }\n"

	/* A cut cable closes nothing, so the shell ends itself after $1 seconds without a request. */
	"start_watchdog() {\n"
	"	(\n"
	"		quiet=0\n"
	"		while true >\"$dir/.beat\" && sleep 1; do\n"
	"			[ -s \"$dir/.beat\" ] && quiet=0\n"
	"			[ $((quiet += 1)) -le \"$1\" ] || { kill -s TERM $$; exit; }\n"
	"		done\n"
	"	) >/dev/null 2>&1 &\n"
	"	watchdog=$!\n"
	"}\n"
	/* By SIGKILL, as a shell that has only just forked loses a signal that its parent traps. */
	"stop_watchdog() {\n"
	"	[ \"$watchdog\" ] || return 0\n"
	"	nap=\n"
	"	read -r nap <\"/proc/$watchdog/task/$watchdog/children\"\n"
	"	kill -s KILL $watchdog $nap\n"
	"	wait $watchdog\n"
	"	watchdog=\n"
	"}\n"

	"finish() {\n"
	"	trap '' HUP INT TERM PIPE\n"
	"	stop_watchdog\n"
	"	[ -z \"$perfs\" ] || { kill -s KILL $perfs; wait $perfs; }\n"
	"	[ -e \"$dir/.go\" ] || find_command >/dev/null\n"
	"	kill_tree\n"
	"	rm -rf \"$dir\"\n"
	"}\n"
	"trap 'finish 2>/dev/null; exit 0' EXIT\n"
	"trap exit HUP INT TERM PIPE\n"

	/* One request a line. Its answer is its output, the token, and its status plus 1000. */
	"while echo \"$token$((1000 + $?))\" && IFS= read -r request; do\n"
	"	[ -z \"$watchdog\" ] || echo >\"$dir/.beat\"\n"
	"	errors=$dir/.complaint\n"
	"	[ \"$request\" != \"'complaint'\" ] || errors=/dev/null\n"
	"	eval \"$request\" </dev/null 2>\"$errors\"\n"
	"done\n"
	"exit\n";

/* The inner shell waits for a sleep, which the server kills once perf counts, and then becomes the command.
 * The outer shell sees how that ended. $? is the same after "exit 139" and after SIGSEGV, but only after a
 * signal does a shell print a message, which .obituary catches. Android's mksh passes a descriptor on only if
 * the command names it, hence 3>&3; and its exec prefers a built-in to a program, hence whence. */
const char target_script_command[] =
	"trap : HUP INT QUIT TERM USR1 USR2\n"
	"exec 3>&2 2>\"${0%/*}/.obituary\"\n"
	"sh -c 'exec 2>/dev/null\n"
	"	perfward_name=$2 perfward_file=${KSH_VERSION:+$(whence -p \"$2\")}\n"
	"	sleep 3600 >/dev/null 3>&- &\n"
	"	echo $PPID $$ $! >\"$1/.held\" || kill $!\n"
	"	wait $!\n"
	"	[ -e \"$1/.go\" ] || exit\n"
	"	exec 2>&3 3>&-\n"
	"	shift 2\n"
	"	[ -z \"$perfward_file\" ] || exec -a \"$perfward_name\" \"$perfward_file\" \"$@\"\n"
	"	exec \"$perfward_name\" \"$@\"' perfward \"${0%/*}\" \"$@\" 3>&3\n"
	"set -- $?\n"
	"[ -s \"${0%/*}/.obituary\" ] && set -- \"$1\" 1 || set -- \"$1\" 0\n"
	"{ echo \"$1 $2\"; times; " PRINT_CLOCKS "; } >\"${0%/*}/.ended\"\n"
	"exit 0\n";
