#include "unit/scratch.h"

#include "host/containers.h"

#define SHORT "0123456789ab"
#define ID SHORT "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID "1b2c3d4e-0000-4111-8222-333344445555"
#define SLICE_UID "1b2c3d4e_0000_4111_8222_333344445555"
#define STATIC_UID "00112233445566778899aabbccddeeff"
#define POD_SLICE \
	"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" SLICE_UID ".slice"
#define TASKS "run/containerd/io.containerd.runtime.v2.task/"
#define ROOTLESS "/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-" ID ".scope"

/* Writes a file in which ' stands for ". */
static void put(const char *path, const char *text)
{
	AUTO_FREE char *copy = strdup(text);

	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';
	scratch_write(path, copy, strlen(copy));
}

static void expect(const char *cgroup, bool complete, const char *container, const char *pod)
{
	struct container_names names;
	bool found = container_names_read(".", cgroup, &names);

	assert_string_equal(names.container, container);
	assert_string_equal(names.pod, pod);
	assert_int_equal(found, complete);
}

static void the_path_tells_the_id_pod_and_unit(UNUSED void **state)
{
	static const struct {
		const char *cgroup, *id, *container, *pod, *unit;
	} cases[] = {
		{ "/", "", "", "", "" },
		{ "/docker/" ID, ID, SHORT, "", "" },
		{ "/docker/" ID "0", "", "", "", "" },
		{ "/docker/0" ID, "", "", "", "" },
		{ "/docker/" ID "/docker/" OTHER, ID, SHORT, "", "" },
		{ "/system.slice/docker-" ID ".scope/system.slice/cron.service", ID, SHORT, "",
		  "docker-" ID ".scope" },
		{ "/system.slice/docker-" ID ".mount", "", "", "", "docker-" ID ".mount" },
		{ POD_SLICE, "", "", UID, "" },
		{ POD_SLICE "/cri-containerd-" ID ".scope", ID, SHORT, UID,
		  "cri-containerd-" ID ".scope" },
		{ POD_SLICE "/crio-conmon-" ID ".scope", "", "", UID, "crio-conmon-" ID ".scope" },
		{ "/kubepods/besteffort/pod" UID "/crio-" ID, ID, SHORT, UID, "" },
		{ "/kubepods/pod" STATIC_UID "/" ID, ID, SHORT, STATIC_UID, "" },
		{ "/docker/" OTHER "/kubelet/kubepods/pod" UID "/" ID, ID, SHORT, UID, "" },
		{ "/system.slice/containerd.service/kubepods-pod" SLICE_UID
		  ".slice:cri-containerd:" ID,
		  ID, SHORT, UID, "containerd.service" },
		{ "/tripods/pod" UID, "", "", "", "" },
		{ ROOTLESS "/container", ID, SHORT, "", "libpod-" ID ".scope" },
		{ "/libpod_parent/libpod-" ID, ID, SHORT, "", "" },
		{ "/lxc.payload.web/init.scope", "", "web", "", "" },
		{ "/lxc.monitor.web", "", "", "", "" },
		{ "/lxc/old", "", "old", "", "" },
		{ "/machine.slice/machine-my\\x2dvm.scope/vcpu0", "", "my-vm", "",
		  "machine-my-vm.scope" },
		{ "/machine.slice/systemd-nspawn@box.service/payload", "", "box", "",
		  "systemd-nspawn@box.service" },
		{ "/system.slice/system-a.slice/a@dev\\x2dsda.service/x", "", "", "",
		  "a@dev-sda.service" },
		{ "/system.slice/_cpu.service", "", "", "", "cpu.service" },
		{ "/system.slice/a\\x00\\xz\\x2.service", "", "", "", "a\\x00\\xz\\x2.service" },
		{ "/user.slice/user-0.slice/user@0.service/app.slice/b.service", "", "", "",
		  "b.service" },
	};

	for (size_t index = 0; index < LENGTH(cases); index++) {
		struct container_names names;

		container_names_from_path(cases[index].cgroup, &names);
		assert_string_equal(names.unit, cases[index].unit);
		assert_string_equal(names.id, cases[index].id);
		assert_string_equal(names.container, cases[index].container);
		assert_string_equal(names.pod, cases[index].pod);
	}
}

static void docker_names_a_container_once_its_file_appears(UNUSED void **state)
{
	expect("/docker/" ID, false, SHORT, "");
	put("var/lib/docker/containers/" ID "/config.v2.json", "{'Name': '/web'}");
	expect("/docker/" ID, true, "web", "");
}

static void dockers_data_root_and_labels_are_followed(UNUSED void **state)
{
	put("etc/docker/daemon.json", "{'data-root': '/data'}");
	put("data/containers/" ID "/config.v2.json",
	    "{'Name': '/k8s_api_x', 'Config': {'Labels': {'io.kubernetes.container.name': 'api',"
	    "'io.kubernetes.pod.name': 'api-0', 'io.kubernetes.pod.namespace': 'shop'}}}");
	expect(POD_SLICE "/docker-" ID ".scope", true, "api", "shop/api-0");
}

static void containerd_names_containers_pods_and_sandboxes(UNUSED void **state)
{
	put(TASKS "k8s.io/" ID "/config.json",
	    "{'annotations': {'io.kubernetes.cri.container-name': 'api',"
	    "'io.kubernetes.cri.sandbox-name': 'api-0',"
	    "'io.kubernetes.cri.sandbox-namespace': 'shop'}}");
	put(TASKS "k8s.io/" OTHER "/config.json",
	    "{'annotations': {'io.kubernetes.cri.container-type': 'sandbox'}}");
	put(TASKS "default/redis/config.json", "{}");
	expect(POD_SLICE "/cri-containerd-" ID ".scope", true, "api", "shop/api-0");
	expect(POD_SLICE "/cri-containerd-" OTHER ".scope", false, "POD", UID);
	expect("/default/redis/worker", true, "redis", "");
	expect("/default/other", true, "", "");
}

static void crio_names_containers_and_pods(UNUSED void **state)
{
	put("run/containers/storage/overlay-containers/" ID "/userdata/config.json",
	    "{'annotations': {'io.kubernetes.container.name': 'db',"
	    "'io.kubernetes.pod.name': 'db-1', 'io.kubernetes.pod.namespace': 'shop'}}");
	expect(POD_SLICE "/crio-" ID ".scope", true, "db", "shop/db-1");
}

static void the_kubelets_logs_name_what_no_runtime_does(UNUSED void **state)
{
	expect(POD_SLICE, false, "", UID);
	put("var/log/pods/shop_api-0.eu_" UID "/log", "");
	expect(POD_SLICE, true, "", "shop/api-0.eu");
	put("var/log/containers/api-0.eu_shop_side-car-" ID ".log", "");
	put("var/log/containers/long_shop_cut-ffffffffffffffff.log", "");
	expect("/kubepods/pod" STATIC_UID "/" ID, true, "side-car", "shop/api-0.eu");
	expect("/kubepods/pod" STATIC_UID "/" OTHER, true, "cut", "shop/long");
}

static void podman_is_read_from_the_system_and_from_a_home(UNUSED void **state)
{
	put("var/lib/containers/storage/overlay-containers/volatile-containers.json",
	    "[{'id': '" OTHER "', 'names': ['brief']}]");
	put("etc/passwd", "root:x:0:0::/root:/bin/sh\nann:x:1000:1000::/home/ann:/bin/sh\n");
	put("home/ann/.local/share/containers/storage/overlay-containers/containers.json",
	    "[{'id': '" OTHER "', 'names': ['no']}, {'id': '" ID "', 'names': ['mine']}]");
	expect("/machine.slice/libpod-" OTHER ".scope", true, "brief", "");
	expect(ROOTLESS "/container", true, "mine", "");
}

static void a_link_cannot_lead_out_of_a_home(UNUSED void **state)
{
	put("etc/passwd", "ann:x:1000:1000::/home/ann:/bin/sh\n");
	put("home/ann/.profile", "");
	put("private/share/containers/storage/overlay-containers/containers.json",
	    "[{'id': '" ID "', 'names': ['secret']}]");
	assert_int_equal(symlink("../../private", "home/ann/.local"), 0);
	expect(ROOTLESS, false, SHORT, "");
}

static void bare_containers_own_their_cgroups_and_those_below(UNUSED void **state)
{
	put("run/runc/unified/state.json", "{'cgroup_paths': {'': '/sys/fs/cgroup/a/b'}}");
	put("run/runc/hybrid/state.json", "{'cgroup_paths': {'': '/sys/fs/cgroup/unified/c',"
					  "'cpu': '/sys/fs/cgroup/cpu/x'}}");
	put("run/runc/old/state.json",
	    "{'cgroup_paths': {'perf_event': '/sys/fs/cgroup/perf_event/d'}}");
	put("run/crun/small/status", "{'cgroup-path': '/e'}");
	put("run/crun/homeless/status", "{'cgroup-path': '/'}");
	put("run/user/7/crun/own/status", "{'cgroup-path': 'user.slice/user-7.slice/f'}");
	expect("/a/b", true, "unified", "");
	expect("/a/b/below", true, "unified", "");
	expect("/c", true, "hybrid", "");
	expect("/d", true, "old", "");
	expect("/e/below", true, "small", "");
	expect("/user.slice/user-7.slice/f", true, "own", "");
	expect("/a/bb", true, "", "");
	expect("/a", true, "", "");
}

static void a_bare_container_being_made_is_worth_asking_about_again(UNUSED void **state)
{
	put("run/runc/web/exec.fifo", "");
	expect("/a", false, "", "");
	put("run/runc/web/state.json", "{'cgroup_paths': {'': '/sys/fs/cgroup/a'}}");
	expect("/a", true, "web", "");
}

static void odd_files_give_no_name(UNUSED void **state)
{
	static const char path[] = "var/lib/docker/containers/" ID "/config.v2.json";
	static const char *const texts[] = { "", "{'Name': '/w", "[]", "7",
					     "{'Name': 7, 'Config': []}" };
	AUTO_BUFFER struct buffer huge = { 0 };

	for (size_t index = 0; index < LENGTH(texts); index++) {
		put(path, texts[index]);
		expect("/docker/" ID, false, SHORT, "");
	}
	buffer_printf(&huge, "{'Name': '/web'%*s}", 3 << 20, "");
	put(path, buffer_text(&huge));
	expect("/docker/" ID, false, SHORT, "");
	assert_int_equal(unlink(path) ?: mkfifo(path, 0600), 0);
	expect("/docker/" ID, false, SHORT, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_path_tells_the_id_pod_and_unit),
		scratch_test(docker_names_a_container_once_its_file_appears),
		scratch_test(dockers_data_root_and_labels_are_followed),
		scratch_test(containerd_names_containers_pods_and_sandboxes),
		scratch_test(crio_names_containers_and_pods),
		scratch_test(the_kubelets_logs_name_what_no_runtime_does),
		scratch_test(podman_is_read_from_the_system_and_from_a_home),
		scratch_test(a_link_cannot_lead_out_of_a_home),
		scratch_test(bare_containers_own_their_cgroups_and_those_below),
		scratch_test(a_bare_container_being_made_is_worth_asking_about_again),
		scratch_test(odd_files_give_no_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
