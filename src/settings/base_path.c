#include "settings/base_path.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "config/ini.h"

#define CONFIG_SIZE_LIMIT MIB

static int make_absolute(const char *given, char path[PATH_MAX], struct hc_error *error)
{
	AUTO_FREE char *directory = given[0] == '/' ? NULL : getcwd(NULL, 0);

	if (!given[0])
		return error_set(error, EINVAL,
				 "the path after --config, --base or --resctrl is empty");
	if (given[0] != '/' && !directory)
		return error_system(error, "cannot find %s from the current directory", given);
	if (snprintf(path, PATH_MAX, "%s%s%s", directory ?: "", directory ? "/" : "", given) >=
	    PATH_MAX)
		return error_set(error, ENAMETOOLONG, "the path is too long: %s", given);
	return 0;
}

int config_file_read(const char *path, struct buffer *text, struct hc_error *error)
{
	return file_read(AT_FDCWD, path, CONFIG_SIZE_LIMIT, text, error);
}

static bool has_daemon_section(const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (config_file_read(path, &text, NULL) < 0)
		return false;
	for (struct ini ini = ini_make(text.data, text.size); ini_next(&ini, NULL);)
		if (strcmp(ini.section, "daemon") == 0)
			return true;
	return false;
}

static bool is_switched_on(const char *variable)
{
	const char *value = getenv(variable) ?: "";

	return strtol(value, NULL, 0) || !strcasecmp(value, "true") || !strcasecmp(value, "yes") ||
	       !strcasecmp(value, "on");
}

static bool find_perf_config(bool as_perf, char path[PATH_MAX])
{
	const char *home = getenv("HOME");
	struct stat file;

	snprintf(path, PATH_MAX, "/etc/perfconfig");
	if (!is_switched_on("PERF_CONFIG_NOSYSTEM") && access(path, R_OK) == 0 &&
	    (as_perf || has_daemon_section(path)))
		return true;
	if (is_switched_on("PERF_CONFIG_NOGLOBAL") || !home || home[0] != '/')
		return false;

	/* A `run` line starts programs, so a file that another user owns is passed over. */
	snprintf(path, PATH_MAX, "%s/.perfconfig", home);
	return stat(path, &file) == 0 && file.st_size > 0 &&
	       (file.st_uid == 0 || file.st_uid == geteuid()) &&
	       (as_perf || has_daemon_section(path));
}

int place_find_config(const struct place *place, char path[PATH_MAX], struct hc_error *error)
{
	struct stat link;

	if (place->config)
		return make_absolute(place->config, path, error);
	/* A dangling link is a config that cannot be read, not the lack of one. */
	if (!place->as_perf && lstat(DEFAULT_CONFIG, &link) == 0)
		return make_absolute(DEFAULT_CONFIG, path, error);
	if (find_perf_config(place->as_perf, path))
		return 0;
	path[0] = '\0';
	return place->as_perf ? error_set(error, ENOENT, "config not found") : 0;
}

int place_find_resctrl(const struct place *place, char path[PATH_MAX], struct hc_error *error)
{
	path[0] = '\0';
	return place->resctrl ? make_absolute(place->resctrl, path, error) : 0;
}

int base_parse(const char *value, void *path, struct hc_error *error)
{
	if (value[0] != '/')
		return error_set(error, EINVAL, "'%s' is not an absolute path, like " DEFAULT_BASE,
				 value);
	return make_absolute(value, path, error);
}

/* Leaves `path` alone if the config sets no base. */
static int read_base(const char *config, char path[PATH_MAX], struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	bool faulty = false;

	if (config_file_read(config, &text, error) < 0)
		return -1;

	struct ini ini = ini_make(text.data, text.size);

	for (int result; (result = ini_next(&ini, faulty ? NULL : error));) {
		if (result > 0 && !strcmp(ini.section, "daemon") && !strcmp(ini.key, "base"))
			result = base_parse(ini.value, path, faulty ? NULL : error);
		if (result < 0 && !faulty)
			error_prefix(error, "%s:%u", config, ini.line);
		faulty |= result < 0;
	}

	/* The fault may be what hid the base, and the default would then be the wrong daemon. */
	bool may_set_base = strcasestr(text.data, "base") || strlen(text.data) < text.size;

	return faulty && !path[0] && may_set_base ? -1 : 0;
}

int place_find_base(const struct place *place, char path[PATH_MAX], struct hc_error *error)
{
	char config[PATH_MAX] = "";

	if (place->base)
		return make_absolute(place->base, path, error);
	path[0] = '\0';
	if (place_find_config(place, config, error) < 0 ||
	    (config[0] && read_base(config, path, error) < 0))
		return -1;
	if (path[0])
		return 0;
	if (place->as_perf)
		return error_set(error, EINVAL, "base not defined");
	return make_absolute(DEFAULT_BASE, path, error);
}

int base_locate(const char *config, const char *base, char path[PATH_MAX], struct hc_error *error)
{
	return place_find_base(&(struct place){ .config = config, .base = base }, path, error);
}
