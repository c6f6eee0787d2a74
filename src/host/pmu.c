#include "host/pmu.h"

#include <ctype.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "host/cpus.h"

enum {
	FILE_LIMIT = 1 << 16
};

/* Rules out "..", and the .scale and .unit files that lie beside an alias. */
static bool is_name(const char *name)
{
	return *name && !strpbrk(name, "./");
}

static int read_path(const char *path, struct buffer *line, struct hc_error *error)
{
	if (access(path, F_OK) < 0)
		return 0;
	if (file_read(AT_FDCWD, path, FILE_LIMIT, line, error) < 0)
		return -1;
	line->size = strcspn(line->data, "\n");
	line->data[line->size] = '\0';
	return 1;
}

static int read_suffixed(const struct pmu *pmu, const char *folder, const char *name,
			 const char *suffix, struct buffer *line, struct hc_error *error)
{
	struct path_text path =
		path_format("%s/%s/%s/%s%s", pmu->root, pmu->name, folder, name, suffix);

	return is_name(pmu->name) && is_name(name) ? read_path(path.text, line, error) : 0;
}

static int read_line(const struct pmu *pmu, const char *folder, const char *name,
		     struct buffer *line, struct hc_error *error)
{
	return read_suffixed(pmu, folder, name, "", line, error);
}

int pmu_type(const struct pmu *pmu, uint32_t *type, struct hc_error *error)
{
	AUTO_BUFFER struct buffer line = { 0 };
	int found = read_line(pmu, ".", "type", &line, error);

	if (found <= 0)
		return found;
	if (!isdigit((unsigned char)line.data[0]))
		return error_set(error, EINVAL, "the PMU %s has the type '%s', which is no number",
				 pmu->name, line.data);
	*type = (uint32_t)strtoul(line.data, NULL, 10);
	return 1;
}

/* "config1:0-7,32-35" */
static bool parse_field(char *text, struct pmu_field *field)
{
	static const char *const words[] = { "config", "config1", "config2", "config3" };
	const char *word = strsep(&text, ":");

	*field = (struct pmu_field){ 0 };
	while (field->word < LENGTH(words) && strcmp(word, words[field->word]) != 0)
		field->word++;
	for (char *range; (range = strsep(&text, ","));) {
		if (!isdigit((unsigned char)*range))
			return false;

		unsigned long low = strtoul(range, &range, 10);
		unsigned long high = *range == '-' ? strtoul(range + 1, &range, 10) : low;

		if (*range || high < low || high > 63)
			return false;
		field->mask |= (UINT64_MAX >> (63 - high)) & (UINT64_MAX << low);
	}
	return field->word < LENGTH(words) && field->mask;
}

int pmu_field(const struct pmu *pmu, const char *term, struct pmu_field *field,
	      struct hc_error *error)
{
	AUTO_BUFFER struct buffer line = { 0 };
	int found = read_line(pmu, "format", term, &line, error);

	if (found > 0 && !parse_field(line.data, field))
		return error_set(error, EINVAL,
				 "cannot understand %s/%s/format/%s; set the bits with config=",
				 pmu->root, pmu->name, term);
	return found;
}

int pmu_alias(const struct pmu *pmu, const char *alias, struct buffer *terms,
	      struct hc_error *error)
{
	return read_line(pmu, "events", alias, terms, error);
}

/* The kernel writes a decimal point, whatever the caller's locale has. */
static bool parse_factor(const char *text, double *factor)
{
	locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
	char *end;

	if (!plain)
		return false;
	*factor = strtod_l(text, &end, plain);
	freelocale(plain);
	return !*end && *factor > 0 && *factor < 1e18;
}

int pmu_scale(const struct pmu *pmu, const char *alias, struct pmu_scale *scale,
	      struct hc_error *error)
{
	AUTO_BUFFER struct buffer factor = { 0 };
	AUTO_BUFFER struct buffer unit = { 0 };
	int found = read_suffixed(pmu, "events", alias, ".scale", &factor, error);

	*scale = (struct pmu_scale){ 0 };
	if (found < 0 || read_suffixed(pmu, "events", alias, ".unit", &unit, error) < 0)
		return -1;
	if (found && !parse_factor(factor.data, &scale->factor))
		return error_set(
			error, EINVAL,
			"cannot understand %s/%s/events/%s.scale; give the event by its fields",
			pmu->root, pmu->name, alias);
	snprintf(scale->unit, sizeof(scale->unit), "%s", buffer_text(&unit));
	return 0;
}

/* The list is empty while all of a PMU's CPUs are offline. */
static int read_cpus(const char *path, cpu_list *cpus, struct hc_error *error)
{
	AUTO_BUFFER struct buffer line = { 0 };
	int found = read_path(path, &line, error);

	if (found > 0 && line.size && cpu_list_parse(line.data, cpus, NULL) < 0)
		return error_set(error, EINVAL, "cannot understand %s as a list of CPUs", path);
	return found;
}

int pmu_cpus(const struct pmu *pmu, struct pmu_cpus *cpus, struct hc_error *error)
{
	static const struct {
		const char *file;
		bool is_shared;
	} lists[] = { { "cpus", false }, { "cpumask", true } };

	for (size_t i = 0; i < LENGTH(lists); i++) {
		struct path_text path =
			path_format("%s/%s/%s", pmu->root, pmu->name, lists[i].file);
		AUTO_ARRAY cpu_list listed = { 0 };
		int found = read_cpus(path.text, &listed, error);

		if (found < 0)
			return -1;
		if (found) {
			*cpus = (struct pmu_cpus){ strdup(path.text), lists[i].is_shared };
			return cpus->path ? 0 : error_memory(error);
		}
	}
	return 0;
}

bool pmu_cpus_have(const struct pmu_cpus *cpus, int cpu)
{
	AUTO_ARRAY cpu_list listed = { 0 };
	/* If the list cannot be read just now, as for want of descriptors, opening will say why. */
	bool has = !cpus->path || read_cpus(cpus->path, &listed, NULL) <= 0;

	array_for_each(item, &listed)
		has |= *item == cpu;
	return has;
}

void pmu_list(const char *root, struct buffer *names)
{
	struct dirent **entries = NULL;
	int count = scandir(root, &entries, NULL, alphasort);

	for (int index = 0; index < count; index++) {
		const char *name = entries[index]->d_name;

		if (is_name(name))
			buffer_put(names, name, strlen(name) + 1);
		free(entries[index]);
	}
	free((void *)entries);
}

void pmu_list_folder(const struct pmu *pmu, const char *folder, struct buffer *names)
{
	pmu_list(path_format("%s/%s/%s", pmu->root, pmu->name, folder).text, names);
}
