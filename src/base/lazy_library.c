#include "base/lazy_library.h"

#include <dlfcn.h>
#include <string.h>

int library_load(const char *soname, const char *package, const char *const *names, void *functions,
		 struct hc_error *error)
{
	void *library = dlopen(soname, RTLD_NOW);

	if (!library)
		return error_set(error, ENOENT, "%s; install %s", dlerror(), package);
	for (size_t i = 0; names[i]; i++) {
		void *function = dlsym(library, names[i]);

		if (!function)
			return error_set(error, ENOENT, "%s; install a newer %s", dlerror(),
					 package);
		memcpy((void **)functions + i, &function, sizeof(function));
	}
	return 0;
}
