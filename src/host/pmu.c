#include "host/pmu.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"

enum {
	FILE_LIMIT = 4096
};

/* Rules out "..", and the .scale and .unit files that lie beside an alias. */
static bool is_name(const char *name)
{
	return *name && !strpbrk(name, "./");
}

static int read_line(const struct pmu *pmu, const char *folder, const char *name,
		     struct buffer *line, struct hc_error *error)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s/%s", pmu->root, pmu->name, folder, name);
	if (!is_name(pmu->name) || !is_name(name) || access(path, F_OK) < 0)
		return 0;
	if (file_read(AT_FDCWD, path, FILE_LIMIT, line, error) < 0)
		return -1;
	line->size = strcspn(line->data, "\n");
	line->data[line->size] = '\0';
	return 1;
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
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s", pmu->root, pmu->name, folder);
	pmu_list(path, names);
}
