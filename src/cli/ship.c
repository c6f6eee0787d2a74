/* The shipper's process. The daemon runs it in the session's directory; people do not. */
#include <fcntl.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/service.h"
#include "fleet/shipper.h"
#include "process/log.h"
#include "settings/fleet_settings.h"
#include "store/store.h"

static void note(const char *message)
{
	log_printf(&LOG_STANDARD_ERROR, "%s", message);
}

static bool goes_on(void *process)
{
	return service_wait(process, 0);
}

static int ship(struct service_process *process, struct hc_error *error)
{
	const char *password_file = process->settings.values[FLEET_KEY_PASSWORD_FILE];
	char store[STORE_PATH_SIZE];
	AUTO_CLOSE int directory = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct shipper_options options = {
		.client = { process->settings.values[FLEET_KEY_URL],
			    password_file[0] ? password_file : NULL, goes_on, process },
		.store = store,
		.directory = directory,
		.interval_ns = fleet_interval_ns(&process->settings),
		.notify = note,
	};

	if (store_locate(process->base, store, error) < 0)
		return -1;

	AUTO_SHIPPER struct shipper *shipper = shipper_open(&options, error);

	if (!shipper)
		return -1;
	for (int64_t pause_ns = 0; service_wait(process, (int)(pause_ns / MILLISECOND));)
		pause_ns = shipper_advance(shipper, clock_wall());
	return 0;
}

int command_ship(int argc, char **argv)
{
	return service_main(&fleet_service, ship, argc, argv);
}
