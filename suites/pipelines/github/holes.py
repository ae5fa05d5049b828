"""What to say of each way in which a workflow loses a failure."""

from ...files import as_text
from ..located import Table, table
from ..merging import Hole
from .workflows import Trigger, has_role, labelled_steps

_SUMMARY_FIX = (
    "Give it `if: always()`, and a step that fails unless every result in `needs` is `success`, or `skipped`"
    " for a job that may be left out."
)


def step_goes_on(step: Table) -> Hole:
    what = "the step has `continue-on-error`, and no later step fails on its outcome"
    return Hole("cannot-fail", *step.place("continue-on-error"), what, "Remove `continue-on-error`.")


def job_goes_on(key: str, job: Table) -> Hole:
    what = f"job {key} has `continue-on-error`, so the workflow passes when it fails"
    return Hole("cannot-fail", *job.place("continue-on-error"), what, "Remove `continue-on-error`.")


def checks_the_base(workflow: Table) -> Hole:
    what = "on `pull_request_target`, the job checks out the default branch and never sees the change"
    return Hole("cannot-fail", *workflow.place("on"), what, "Start the workflow on `pull_request` instead.")


def filtered(file: str, line: int, subject: str) -> Hole:
    what = f"this path filter skips {subject}, and a skipped check counts as passed"
    return Hole("path-filter", file, line, what, "Widen the filter to every file that the check reads.")


def not_started(trigger: Trigger) -> Hole:
    key = "paths" if "paths" in trigger.settings else "paths-ignore"
    fix = (
        "Add every file that the check reads" if key == "paths" else "Take out the files that the check reads"
    )
    what = f"`{key}` keeps the workflow from starting"
    return Hole("path-filter", *trigger.settings.place(key), what, f"{fix}, or remove `{key}`.")


def not_before_merge(workflow: Table, trigger: Trigger | None, branch: str) -> Hole:
    line = trigger.line if trigger else workflow.place("on")[1]
    what = f"no pull request into {branch} starts the workflow"
    return Hole("trigger", workflow.file, line, what, f"Start it on `pull_request`, for the branch {branch}.")


def never_true(section: Table, subject: str) -> Hole:
    what = f"this `if` skips {subject} on an ordinary pull request, and a skipped check counts as passed"
    return Hole("condition", *section.place("if"), what, "Make the condition hold for every pull request.")


def no_such_output(section: Table, subject: str, job: str, output: str) -> Hole:
    what = f"job {job} has no output `{output}`, so this `if` skips {subject}"
    return Hole("condition", *section.place("if"), what, f"Declare `{output}` under the `outputs` of {job}.")


def summary_skipped(key: str, job: Table, failed: str) -> Hole:
    what = f"when job {failed} fails, job {key} is skipped, and a skipped check counts as passed"
    fix = f"Job {key} stands for the others. {_SUMMARY_FIX}"
    return Hole("summary", *job.place("if" if "if" in job else "needs"), what, fix)


def summary_passes(key: str, job: Table, failed: str) -> Hole:
    what = f"job {key} passes although job {failed} failed"
    steps = [step for _, step in labelled_steps(job) if not has_role(step, "checkout")] or [job]
    for inputs in (table(step.get("with")) for step in steps):
        if failed in as_text(inputs.get("allowed-failures")):
            return Hole("summary", *inputs.place("allowed-failures"), what, f"Take {failed} off this list.")
    step = next((one for one in steps if "needs" in str(one)), steps[-1])
    fix = "Fail it unless every result in `needs` is `success`, or `skipped` for a job that may be left out."
    return Hole("summary", step.file, step.line, what, fix)


def not_summed_up(key: str, job: Table, failed: str) -> Hole:
    what = f"job {failed} is not required, and the required job {key} does not need it"
    return Hole("summary", *job.place("needs"), what, f"Add {failed} to `needs`, and test its result.")


def not_required(workflow: Table, key: str, source: str) -> Hole:
    what = f"job {key} fails, but is not a required check in {source}"
    return Hole("not-required", *table(workflow["jobs"]).place(key), what, f"Require it in {source}.")
