"""An Inspect AI task over the questions in samples.jsonl, graded by `fluxtrace score`."""

import json
import shutil
import tempfile
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, grouped, scorer, stderr
from inspect_ai.solver import TaskState, generate
from inspect_ai.util import subprocess


@scorer(metrics=[accuracy(), stderr(), grouped(accuracy(), "category", all=False)])
def fluxtrace_score(program: str) -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        question = {"id": "q", "template": json.loads(state.metadata["template"]), "answer": json.loads(target.text)}
        with tempfile.TemporaryDirectory() as folder:
            answers = Path(folder, "answers.jsonl")
            answers.write_text(json.dumps({"id": "q", "answer": state.output.completion}), encoding="utf-8")
            Path(folder, "questions.jsonl").write_text(json.dumps(question), encoding="utf-8")
            result = await subprocess([program, "score", folder, str(answers), "--json"])
        if not result.success:
            raise RuntimeError(result.stderr)
        verdict = json.loads(result.stdout)["runs"][0]["verdicts"][0]
        return Score(
            value=CORRECT if verdict["status"] == "correct" else INCORRECT,
            answer=state.output.completion,
            explanation=verdict.get("difference"),
            metadata={"status": verdict["status"], "partial": verdict["partial"]},
        )

    return score


@task
def runtime_behavior(fluxtrace: str = "fluxtrace") -> Task:
    program = shutil.which(fluxtrace)
    if program is None:
        raise FileNotFoundError(f"the scorer needs {fluxtrace}: put it on PATH, or pass -T fluxtrace=PATH")
    return Task(
        dataset=json_dataset(str(Path(__file__).with_name("samples.jsonl"))),
        solver=generate(),
        scorer=fluxtrace_score(str(Path(program).absolute())),
    )
