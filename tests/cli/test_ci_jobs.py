"""The GitHub action and the GitLab job, as far as they can run without those services."""
import json
import os
import pathlib
import re
import shutil

import pytest
import yaml

from harness import KPROF, ROOT, commit, git, run

GITHUB, GITLAB = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
CONFIG = 'repeat = 3\nwarmup = 0\njudge = "elapsed"\nelapsed-threshold = 200\n[benchmarks.nap]\nrun = "sh nap"\n'


@pytest.fixture
def history(monkeypatch):
    """A slow branch, merged into a main that has moved on."""
    monkeypatch.setenv("PATH", f"{pathlib.Path(KPROF).parent}:{os.environ['PATH']}")
    git("init", "-q", "-b", "main", "origin")
    monkeypatch.chdir("origin")
    git("config", "uploadpack.allowAnySHA1InWant", "true")
    fork = commit({"nap": "sleep 0.02", "kprof.toml": CONFIG})
    target = commit({"notes": ""})
    git("checkout", "-qb", "branch", fork)
    commit({"nap": "sleep 0.25"})
    git("checkout", "-qb", "merged", target)
    git("merge", "-q", "--no-edit", "branch")
    return {"fork": fork, "target": target, "merge": git("rev-parse", "HEAD")}


def base_of_result(folder="."):
    return json.loads(pathlib.Path(folder, "kprof-gate/result.json").read_text())["base"]


@pytest.mark.parametrize("event, base, expected", [("pull_request", "", "target"), ("push", "", "fork"),
                                                   ("push", "main", "target")])
def test_the_action_finds_its_base_in_a_shallow_checkout(history, tmp_path, event, base, expected):
    git("clone", "-q", "--depth=1", f"file://{os.getcwd()}", "../checkout")
    payload = {"pull_request": {"base": {"sha": history["fork"]}}} if event != "push" else {"before": history["fork"]}
    (tmp_path / "event").write_text(json.dumps(payload))
    step = next(step for step in ACTION["runs"]["steps"] if step.get("id") == "gate")
    inputs = {**{name: each["default"] for name, each in ACTION["inputs"].items()}, "base": base}
    environment = {name: inputs[re.search(r"inputs\.(\w+)", value)[1]] for name, value in step["env"].items()}
    environment.update(os.environ, GITHUB_ACTION_PATH=ROOT, GITHUB_EVENT_NAME=event, GITHUB_SHA=history["merge"],
                       GITHUB_EVENT_PATH=tmp_path / "event", GITHUB_OUTPUT=tmp_path / "output",
                       GITHUB_STEP_SUMMARY=tmp_path / "summary")
    run("bash", "-ec", step["run"], cwd="../checkout", env=environment, status=1)
    assert base_of_result("../checkout") == history[expected]
    assert (tmp_path / "output").read_text() == "verdict=regression\n"
    assert (tmp_path / "summary").read_text().startswith("### Regression in nap")


@pytest.mark.parametrize("is_merged", [True, False])
def test_the_gitlab_job_compares_with_what_the_pipeline_builds_on(history, is_merged):
    job = yaml.safe_load(GITLAB)["performance"]
    variables = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": history["fork"],
                 "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": history["target"] if is_merged else ""}
    run("sh", "-ec", "\n".join(job["script"]), env={**os.environ, **variables}, status=1)
    assert base_of_result() == history["target" if is_merged else "fork"]
    assert os.path.exists(job["artifacts"]["reports"]["junit"])


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not in Debian; conda-forge has it")


@needs("actionlint")
def test_the_workflow_and_the_action_pass_actionlint():
    git("init", "-q")
    shutil.copy(ROOT / "action.yml", "action.yml")
    inputs = "".join(f"          {name}: x\n" for name in ACTION["inputs"])
    workflow = GITHUB.replace("OWNER/kprof@REF\n", "./\n        with:\n" + inputs)
    # actionlint reads no steps of an action, so they also stand in a workflow that has the same inputs.
    declared = {name: {"type": "string"} for name in ACTION["inputs"]}
    steps = {"on": {"workflow_call": {"inputs": declared}},
             "jobs": {"gate": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}}}
    commit({".github/workflows/use.yml": workflow, ".github/workflows/steps.yml": yaml.safe_dump(steps)})
    result = run("actionlint", status=None)
    assert (result.returncode, result.stdout) == (0, "")


@needs("check-jsonschema")
@pytest.mark.parametrize("schema, text", [("gitlab-ci", GITLAB), ("github-workflows", GITHUB),
                                          ("github-actions", (ROOT / "action.yml").read_text())],
                         ids=["gitlab", "workflow", "action"])
def test_the_jobs_fit_their_schemas(schema, text):
    pathlib.Path("job.yml").write_text(text)
    result = run("check-jsonschema", "--builtin-schema", f"vendor.{schema}", "job.yml", status=None)
    assert result.returncode == 0, result.stdout


def test_the_action_takes_kprof_from_an_archive(tmp_path):
    pathlib.Path("kprof-release/bin").mkdir(parents=True)
    shutil.copy(KPROF, "kprof-release/bin")
    run("tar", "-cf", "release.tar", "kprof-release")
    environment = {**os.environ, "PATH": "/usr/bin:/bin", "GITHUB_ACTION_PATH": ROOT, "KPROF_ARCHIVE": "release.tar",
                   "RUNNER_TEMP": tmp_path / "runner", "GITHUB_PATH": "paths", "GITHUB_OUTPUT": "output"}
    for name in ["Identify kprof's source", "Unpack kprof"]:
        step, = (step for step in ACTION["runs"]["steps"] if step.get("name") == name)
        run("bash", "-ec", step["run"], env=environment)
    assert not pathlib.Path("output").exists()
    assert run(pathlib.Path("paths").read_text().strip() + "/kprof", "--version").stdout.startswith("kprof ")
