/* link.c: turns the address of a target into the command that starts a shell there: ssh, adb, or sh itself.
 * To add a kind of link, write its function and list it in kinds. */
#include "target/connection.h"

#include <string.h>

#include "util/text.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define URL_HINT "write ssh://[USER@]HOST[:PORT] or adb://[SERIAL]"
#define PARANOID_HINT                                                                                              \
	"use --as-root, or lower kernel.perf_event_paranoid: to 2 for your own processes, to 1 for their time in " \
	"the kernel, to 0 for whole CPUs"

enum {
	LINK_TIMEOUT_DEFAULT_S = 60,
	PORT_MAX = 65535,
	KEEPALIVES_PER_TIMEOUT = 3
};

/* ssh puts users and hosts into the shell lines of ProxyCommand, so a '--' before them is not enough. */
static int check_name(const char *what, const char *name, const char *allowed, struct diag *diag)
{
	if (!*name || *name == '-' || name[strspn(name, allowed)])
		return diag_fail(diag, -EINVAL, URL_HINT, "'%s' is not a valid %s", name, what);
	return 0;
}

static int local_prepare(struct target *target, const char *address, struct diag *diag)
{
	if (*address)
		return diag_fail(diag, -EINVAL, URL_HINT, "'local' takes no address");
	target->link.name = "this machine";
	string_list_extend(&target->link.argv, WORDS("/bin/sh", "-c"));
	return 0;
}

struct ssh_address {
	const char *user; /* may be NULL */
	const char *host;
	const char *port; /* may be NULL */
};

/* Cuts text up in place. */
static int ssh_parse(char *text, struct ssh_address *ret, struct diag *diag)
{
	char *at = strrchr(text, '@');
	if (at) {
		*at = '\0';
		ret->user = text;
		text = at + 1;
		TRY(check_name("user", ret->user, ALPHANUMERIC "._-@", diag));
	}

	char *rest = text;
	char *bracket = *text == '[' ? strchr(text, ']') : NULL;
	if (bracket && (!bracket[1] || bracket[1] == ':')) {
		*bracket = '\0';
		text++;
		rest = bracket + 1;
	}
	char *colon = strchr(rest, ':');
	if (colon) {
		*colon = '\0';
		ret->port = colon + 1;
		TRY(check_name("port", ret->port, "0123456789", diag));
		long number = strtol(ret->port, NULL, 10);
		if (number < 1 || number > PORT_MAX)
			return diag_fail(diag, -EINVAL, URL_HINT, "'%s' is not a valid port", ret->port);
	}
	ret->host = text;
	return check_name("host", ret->host, ALPHANUMERIC "._-:%", diag);
}

static int ssh_prepare(struct target *target, const char *address, struct diag *diag)
{
	const struct target_options *options = target->options;
	struct arena *arena = &target->arena;
	char *text = arena_strndup(arena, address, strlen(address) - text_ends_with(address, "/"));
	char *command = arena_printf(arena, "%s \"$@\"", options->ssh ?: "");
	char *connect = arena_printf(arena, "ConnectTimeout=%d", target->link.timeout_s);
	char *alive = arena_printf(arena, "ServerAliveInterval=%d",
				   target->link.timeout_s / KEEPALIVES_PER_TIMEOUT ?: 1);

	struct ssh_address parts = { 0 };
	string_list *argv = &target->link.argv;
	TRY(ssh_parse(text, &parts, diag));
	if (options->ssh)
		string_list_extend(argv, WORDS("/bin/sh", "-c", command));
	string_list_add(argv, "ssh");

	/* ssh keeps the first value that it meets, so the user's options win over ours. */
	ARRAY_FOREACH(option, &options->ssh_options)
		string_list_extend(argv, WORDS("-o", *option));
	string_list_extend(
		argv, WORDS("-T", "-o", "BatchMode=yes", "-o", "LogLevel=ERROR", "-o", connect, "-o", alive));
	/* As scp does, drop what ssh_config sets up for logins: it would clash between our connections. */
	string_list_extend(argv, WORDS("-o", "ClearAllForwardings=yes", "-o", "PermitLocalCommand=no", "-o",
				       "RemoteCommand=none"));
	if (parts.user)
		string_list_extend(argv, WORDS("-l", parts.user));
	if (parts.port)
		string_list_extend(argv, WORDS("-p", parts.port));
	string_list_extend(argv, WORDS("--", parts.host));
	return 0;
}

/* With a command, adb allocates no terminal, so bytes pass unchanged and stderr stays apart. */
static int adb_prepare(struct target *target, const char *address, struct diag *diag)
{
	string_list_add(&target->link.argv, "adb");
	if (*address) {
		TRY(check_name("serial", address, ALPHANUMERIC "._-:[]%", diag));
		string_list_extend(&target->link.argv, WORDS("-s", address));
	}
	string_list_add(&target->link.argv, "shell");
	return 0;
}

static const struct link_kind kinds[] = {
	{ "local", "/tmp", "sudo -n sh", PARANOID_HINT, "TMPDIR must be a folder that you can write to", true,
	  local_prepare },
	{ "ssh://", "/tmp", "sudo -n sh", PARANOID_HINT,
	  "ssh must log in without asking; give it keys and options with --ssh-option or PERFWARD_SSH", false,
	  ssh_prepare },
	{ "adb://", "/data/local/tmp", "su 0",
	  "use --as-root, or run 'adb shell setprop security.perf_harden 0'",
	  "'adb devices' must list the device, which needs Android 7 or later", false, adb_prepare },
};

bool target_is_elsewhere(const struct target_options *options)
{
	return options->url && !text_equal(options->url, kinds[0].scheme);
}

int link_parse(struct target *target, struct diag *diag)
{
	const char *url = target->options->url ?: kinds[0].scheme;

	for (const struct link_kind *kind = kinds; kind < kinds + LENGTH(kinds); kind++) {
		const char *address = text_after_prefix(url, kind->scheme);
		if (!address)
			continue;
		int timeout_s = target->options->link_timeout_s ?: LINK_TIMEOUT_DEFAULT_S;
		target->link = (struct link){ .name = url, .kind = kind, .timeout_s = timeout_s };
		int result = kind->prepare(target, address, diag);
		if (result < 0)
			diag_prefix(diag, "target '%s'", url);
		return result;
	}
	return diag_fail(diag, -EINVAL, URL_HINT, "'%s' is not a target", url);
}
