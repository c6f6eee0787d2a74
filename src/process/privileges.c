#include "process/privileges.h"

#include <linux/capability.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* The parser of binaries needs the last two, to become nobody. */
#define KEPT_CAPABILITIES                                                       \
	(CAP_TO_MASK(CAP_DAC_READ_SEARCH) | CAP_TO_MASK(CAP_NET_BIND_SERVICE) | \
	 CAP_TO_MASK(CAP_SETUID) | CAP_TO_MASK(CAP_SETGID))

#define OWN_WRITES                                                     \
	(LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG | \
	 LANDLOCK_ACCESS_FS_REMOVE_FILE)
#define OTHER_WRITES                                                    \
	(LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_REMOVE_DIR |  \
	 LANDLOCK_ACCESS_FS_MAKE_SYM | LANDLOCK_ACCESS_FS_MAKE_CHAR |   \
	 LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO | \
	 LANDLOCK_ACCESS_FS_MAKE_SOCK)

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, sets) < 0)
		return -1;
	sets[0].effective &= KEPT_CAPABILITIES;
	sets[0].permitted &= KEPT_CAPABILITIES;
	sets[0].inheritable &= KEPT_CAPABILITIES;
	sets[1] = (struct __user_cap_data_struct){ 0 };
	return (int)syscall(SYS_capset, &header, sets);
}

/* Root owns most files, and needs no capability to write them. */
static int confine_writes(int directory)
{
	struct landlock_ruleset_attr denied = { .handled_access_fs = OWN_WRITES | OTHER_WRITES };
	struct landlock_path_beneath_attr allowed = { OWN_WRITES, directory };

	if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 0)
		return 0;

	AUTO_CLOSE int rules =
		(int)syscall(SYS_landlock_create_ruleset, &denied, sizeof(denied), 0);

	if (rules < 0 ||
	    syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &allowed, 0) < 0)
		return -1;
	return (int)syscall(SYS_landlock_restrict_self, rules, 0);
}

int privileges_drop(int directory, struct hc_error *error)
{
	/* Without no_new_privs, root would get every capability back by running a program. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || drop_capabilities() < 0 ||
	    confine_writes(directory) < 0)
		return error_system(error, "cannot give up privileges");
	return 0;
}
