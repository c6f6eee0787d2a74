#include "identity/proc_queries.h"

#include "identity/service.h"

/* How long a task's version 2 cgroup is believed, where samples do not carry it. */
#define PLACE_LIFETIME SECOND

/* The parts of the CPU budget for scans of /proc, and for reading the files of one service's tasks.
 */
#define PROC_SCAN_PART 0.1
#define SERVICE_PART 0.1
#define BURST_SECONDS 20

enum question {
	QUESTION_MAPS,
	QUESTION_CGROUP
};

struct proc_scan_job {
	struct job job;
	struct proc_queries *queries;
	struct proc_scan scan;
	uint64_t cpu_ns;
	struct hc_error failure;
};

struct task_job {
	struct job job;
	struct proc_queries *queries;
	enum question question;
	pid_t pid;
	pid_t tid;
	uint64_t asked;
	uint64_t answered;
	uint64_t service;
	bool is_repeat; /* of maps that the process itself has made unknown */
	uint64_t cpu_ns;
	struct buffer text; /* the maps, or the cgroup's path */
	uint64_t cgroup_id;
};

void proc_queries_begin(struct proc_queries *queries, struct hc_tracker *tracker,
			struct worker *worker, struct cpu_budget *budget)
{
	double cpu_ns = budget ? budget->cpus * SECOND : 0;

	*queries = (struct proc_queries){
		tracker, worker, budget,
		.cpu_ns = quota_make(cpu_ns * SERVICE_PART,
				     (uint64_t)(cpu_ns * SERVICE_PART * BURST_SECONDS), 4),
		.proc_scan_ns = quota_make(cpu_ns * PROC_SCAN_PART,
					   (uint64_t)(cpu_ns * PROC_SCAN_PART * BURST_SECONDS), 1)
	};
}

void proc_queries_free(struct proc_queries *queries)
{
	quota_free(&queries->cpu_ns);
	quota_free(&queries->proc_scan_ns);
	map_free(&queries->asked);
}

static void take_proc_scan(struct job *job)
{
	struct proc_scan_job *own = (struct proc_scan_job *)job;
	uint64_t began_ns = thread_cpu_ns();

	proc_scan_take(&own->scan, PROCFS_ROOT, &own->queries->tracker->layout, &own->failure);
	own->cpu_ns = thread_cpu_ns() - began_ns;
}

/* A scan costs as much as the host is large, and a tenant can give cause for one at any time. */
static void charge_proc_scan(struct proc_queries *queries, uint64_t cpu_ns)
{
	struct quota *quota = &queries->proc_scan_ns;

	quota_advance(quota, clock_monotonic());
	quota_charge(quota, 0, cpu_ns);

	uint64_t excess_ns = quota->debts.total - MIN(quota->debts.total, quota->burst);

	queries->tracker->proc_scan_rest_ns = (uint64_t)((double)excess_ns / quota->rate * SECOND);
}

/* One that failed, as for lack of descriptors, is still wanted and so is taken again. */
static void finish_proc_scan(struct job *job)
{
	struct proc_scan_job *own = (struct proc_scan_job *)job;
	struct proc_queries *queries = own->queries;

	if (job->ran && !own->failure.code)
		tracker_apply_proc_scan(queries->tracker, &own->scan, &queries->failure);
	if (queries->budget)
		charge_proc_scan(queries, own->cpu_ns);
	queries->is_scanning = false;
	proc_scan_free(&own->scan);
	free(own);
}

void proc_queries_scan(struct proc_queries *queries)
{
	struct proc_scan_job *own = queries->is_scanning ? NULL : malloc(sizeof(*own));

	if (!own)
		return;
	*own = (struct proc_scan_job){ { .run = take_proc_scan, .finish = finish_proc_scan },
				       .queries = queries };
	queries->is_scanning = worker_submit(queries->worker, &own->job);
	if (!queries->is_scanning)
		free(own);
}

/* A leader that has exited shows no maps, and another thread may have gone by now. */
static void read_maps(struct task_job *own)
{
	if (procfs_read_maps(PROCFS_ROOT, own->pid, &own->text, NULL) < 0 || !own->text.size)
		procfs_read_maps(PROCFS_ROOT, own->tid, &own->text, NULL);
	buffer_text(&own->text);
}

static void read_cgroup(struct task_job *own)
{
	struct procfs_cgroups cgroups;

	if (procfs_read_cgroups(PROCFS_ROOT, own->tid, &cgroups, NULL) < 0)
		return;
	own->cgroup_id = cgroup_id_of(&own->queries->tracker->layout.unified, cgroups.unified);
	buffer_printf(&own->text, "%s", cgroups.unified);
}

static void answer(struct job *job)
{
	struct task_job *own = (struct task_job *)job;
	uint64_t began_ns = thread_cpu_ns();

	(own->question == QUESTION_MAPS ? read_maps : read_cgroup)(own);
	own->cpu_ns = thread_cpu_ns() - began_ns;
	own->answered = clock_monotonic();
}

static void apply_maps(struct task_job *own, struct hc_task *task)
{
	struct proc_queries *queries = own->queries;

	/* After an exec in between, they could be either program's. */
	if (task_program_at(task, own->asked) == task_program_at(task, own->answered))
		tasks_observe_maps(queries->tracker->tasks, task,
				   own->text.failed ? NULL : own->text.data, own->asked,
				   &queries->failure);
}

static void apply_cgroup(struct task_job *own, struct hc_task *task)
{
	struct hc_tracker *tracker = own->queries->tracker;
	uint64_t key =
		own->cgroup_id ? own->cgroup_id | CGROUP_KEY_UNIFIED : task->unified_place.cgroup;

	if (own->cgroup_id)
		cgroups_observe(tracker->cgroups, key, buffer_text(&own->text), own->answered,
				&own->queries->failure);
	tasks_place(tracker->tasks, task, &task->unified_place, key, own->answered);
}

static uint64_t key_of(enum question question, pid_t pid, pid_t tid)
{
	return (uint64_t)(question == QUESTION_MAPS ? pid : tid) * 2 + question;
}

static void finish_answer(struct job *job)
{
	struct task_job *own = (struct task_job *)job;
	struct proc_queries *queries = own->queries;
	struct hc_tasks *tasks = queries->tracker->tasks;

	if (job->ran && tracker_drain(queries->tracker, &queries->failure) == 0) {
		struct hc_task *task = tasks_lookup(tasks, own->tid, own->asked);
		uint64_t began_ns = thread_cpu_ns();

		if (task && task == tasks_lookup(tasks, own->tid, own->answered))
			(own->question == QUESTION_MAPS ? apply_maps : apply_cgroup)(own, task);
		own->cpu_ns += thread_cpu_ns() - began_ns;
	}
	cpu_budget_charge(queries->budget, own->service, own->cpu_ns);
	if (queries->budget && own->is_repeat)
		quota_charge(&queries->cpu_ns, own->service, own->cpu_ns);
	map_remove(&queries->asked, key_of(own->question, own->pid, own->tid));
	buffer_free(&own->text);
	free(own);
}

static bool ask(struct proc_queries *queries, enum question question, const struct hc_task *task)
{
	uint64_t key = key_of(question, task->pid, task->tid);

	if (map_get(&queries->asked, key))
		return true;

	uint64_t service = service_of_task(queries->tracker->cgroups, task);
	const struct space *space = task_program_at(task, UINT64_MAX)->space;
	bool is_repeat = question == QUESTION_MAPS && (space->hidden_at || space->has_evicted);

	if (is_repeat && queries->budget) {
		quota_advance(&queries->cpu_ns, clock_monotonic());
		if (!quota_allows(&queries->cpu_ns, service, 1))
			return false;
	}

	struct task_job *own = malloc(sizeof(*own));

	if (!own)
		return false;
	*own = (struct task_job){ { .run = answer, .finish = finish_answer },
				  .queries = queries,
				  .question = question,
				  .pid = task->pid,
				  .tid = task->tid,
				  .service = service,
				  .is_repeat = is_repeat,
				  .asked = clock_monotonic() };
	if (map_put(&queries->asked, key, own) && worker_submit(queries->worker, &own->job))
		return true;
	map_remove(&queries->asked, key);
	free(own);
	return false;
}

/* A child may be gone before its maps are read, but the next one inherits its parent's. */
static void ask_parent(struct proc_queries *queries, const struct hc_task *process,
		       const struct space *space)
{
	const struct hc_task *parent =
		tasks_lookup(queries->tracker->tasks, process->ppid, process->start);

	if (parent && parent->tid && parent->end == HC_TASK_ALIVE &&
	    task_program_at(parent, UINT64_MAX)->space == space)
		ask(queries, QUESTION_MAPS, parent);
}

bool proc_queries_read_maps(struct proc_queries *queries, const struct hc_task *task, uint64_t time)
{
	const struct task_program *program = task_program_at(task, time);
	bool still_runs = program == array_last(&task->process->programs) &&
			  (task->end == HC_TASK_ALIVE || task->process->end == HC_TASK_ALIVE);

	if (!task->tid || tasks_trust(queries->tracker->tasks, program->space))
		return false;
	ask_parent(queries, task->process, program->space);
	return still_runs && ask(queries, QUESTION_MAPS, task);
}

bool proc_queries_read_cgroup(struct proc_queries *queries, const struct hc_task *task,
			      uint64_t time)
{
	/* Whoever starts a service or a container moves it between its fork and its exec. */
	bool unsure = task->unified_place.time <= task_program_at(task, time)->since;

	if (!cgroup_layout_is_split(&queries->tracker->layout) || !task->tid ||
	    task->end != HC_TASK_ALIVE)
		return false;
	return (unsure || task->unified_place.time + PLACE_LIFETIME < time) &&
	       ask(queries, QUESTION_CGROUP, task) && unsure;
}
