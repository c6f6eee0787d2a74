#include "record/inquiries.h"

/* How long a task's version 2 cgroup is believed, where samples do not carry it. */
#define PLACE_LIFETIME SECOND

enum question {
	QUESTION_MAPS,
	QUESTION_CGROUP
};

struct survey_job {
	struct job job;
	struct inquiries *inquiries;
	struct survey survey;
	struct hc_error failure;
};

struct task_job {
	struct job job;
	struct inquiries *inquiries;
	enum question question;
	pid_t pid;
	pid_t tid;
	uint64_t asked;
	uint64_t answered;
	struct buffer text; /* the maps, or the cgroup's path */
	uint64_t cgroup_id;
};

void inquiries_free(struct inquiries *inquiries)
{
	map_free(&inquiries->asked);
}

static void take_survey(struct job *job)
{
	struct survey_job *own = (struct survey_job *)job;

	survey_take(&own->survey, PROCFS_ROOT, &own->inquiries->tracker->layout, &own->failure);
}

/* One that failed, as for lack of descriptors, is still wanted and so is taken again. */
static void finish_survey(struct job *job)
{
	struct survey_job *own = (struct survey_job *)job;
	struct inquiries *inquiries = own->inquiries;

	if (job->ran && !own->failure.code)
		tracker_apply_survey(inquiries->tracker, &own->survey, &inquiries->failure);
	inquiries->surveying = false;
	survey_free(&own->survey);
	free(own);
}

void inquire_survey(struct inquiries *inquiries)
{
	struct survey_job *own = inquiries->surveying ? NULL : malloc(sizeof(*own));

	if (!own)
		return;
	*own = (struct survey_job){ { .run = take_survey, .finish = finish_survey },
				    .inquiries = inquiries };
	inquiries->surveying = worker_submit(inquiries->worker, &own->job);
	if (!inquiries->surveying)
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
	own->cgroup_id = cgroup_id_of(&own->inquiries->tracker->layout.unified, cgroups.unified);
	buffer_printf(&own->text, "%s", cgroups.unified);
}

static void answer(struct job *job)
{
	struct task_job *own = (struct task_job *)job;

	(own->question == QUESTION_MAPS ? read_maps : read_cgroup)(own);
	own->answered = clock_monotonic();
}

static void apply_maps(struct task_job *own, struct hc_task *task)
{
	struct inquiries *inquiries = own->inquiries;

	/* After an exec in between, they could be either program's. */
	if (task_program_at(task, own->asked) == task_program_at(task, own->answered))
		tasks_observe_maps(inquiries->tracker->tasks, task,
				   own->text.failed ? NULL : own->text.data, own->asked,
				   &inquiries->failure);
}

static void apply_cgroup(struct task_job *own, struct hc_task *task)
{
	struct hc_tracker *tracker = own->inquiries->tracker;
	uint64_t key =
		own->cgroup_id ? own->cgroup_id | CGROUP_KEY_UNIFIED : task->unified_place.cgroup;

	if (own->cgroup_id)
		cgroups_observe(tracker->cgroups, key, buffer_text(&own->text), own->answered,
				&own->inquiries->failure);
	tasks_place(tracker->tasks, task, &task->unified_place, key, own->answered);
}

static uint64_t key_of(enum question question, pid_t pid, pid_t tid)
{
	return (uint64_t)(question == QUESTION_MAPS ? pid : tid) * 2 + question;
}

static void finish_answer(struct job *job)
{
	struct task_job *own = (struct task_job *)job;
	struct inquiries *inquiries = own->inquiries;
	struct hc_tasks *tasks = inquiries->tracker->tasks;

	if (job->ran && tracker_drain(inquiries->tracker, &inquiries->failure) == 0) {
		struct hc_task *task = tasks_lookup(tasks, own->tid, own->asked);

		if (task && task == tasks_lookup(tasks, own->tid, own->answered))
			(own->question == QUESTION_MAPS ? apply_maps : apply_cgroup)(own, task);
	}
	map_remove(&inquiries->asked, key_of(own->question, own->pid, own->tid));
	buffer_free(&own->text);
	free(own);
}

static bool ask(struct inquiries *inquiries, enum question question, const struct hc_task *task)
{
	uint64_t key = key_of(question, task->pid, task->tid);

	if (map_get(&inquiries->asked, key))
		return true;

	struct task_job *own = malloc(sizeof(*own));

	if (!own)
		return false;
	*own = (struct task_job){ { .run = answer, .finish = finish_answer },
				  .inquiries = inquiries,
				  .question = question,
				  .pid = task->pid,
				  .tid = task->tid,
				  .asked = clock_monotonic() };
	if (map_put(&inquiries->asked, key, own) && worker_submit(inquiries->worker, &own->job))
		return true;
	map_remove(&inquiries->asked, key);
	free(own);
	return false;
}

/* A child may be gone before its maps are read, but the next one inherits its parent's. */
static void ask_parent(struct inquiries *inquiries, const struct hc_task *process,
		       const struct space *space)
{
	const struct hc_task *parent =
		tasks_lookup(inquiries->tracker->tasks, process->ppid, process->start);

	if (parent && parent->tid && parent->end == HC_TASK_ALIVE &&
	    task_program_at(parent, UINT64_MAX)->space == space)
		ask(inquiries, QUESTION_MAPS, parent);
}

bool inquire_maps(struct inquiries *inquiries, const struct hc_task *task, uint64_t time)
{
	const struct task_program *program = task_program_at(task, time);
	bool still_runs = program == array_last(&task->process->programs) &&
			  (task->end == HC_TASK_ALIVE || task->process->end == HC_TASK_ALIVE);

	if (!task->tid || tasks_trust(inquiries->tracker->tasks, program->space))
		return false;
	ask_parent(inquiries, task->process, program->space);
	return still_runs && ask(inquiries, QUESTION_MAPS, task);
}

bool inquire_unified_cgroup(struct inquiries *inquiries, const struct hc_task *task, uint64_t time)
{
	/* Whoever starts a service or a container moves it between its fork and its exec. */
	bool unsure = task->unified_place.time <= task_program_at(task, time)->since;

	if (!cgroup_layout_is_split(&inquiries->tracker->layout) || !task->tid ||
	    task->end != HC_TASK_ALIVE)
		return false;
	return (unsure || task->unified_place.time + PLACE_LIFETIME < time) &&
	       ask(inquiries, QUESTION_CGROUP, task) && unsure;
}
