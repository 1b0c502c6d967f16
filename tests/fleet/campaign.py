"""One campaign on the scripted fleet, for tests and for rows.py."""
from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from score import Json, Score, score_report

PROJECT = Path(__file__).resolve().parents[2]
LIMIT_S = 3600


@dataclass
class Campaign:
    status: int
    record: Json
    report: Json
    score: Score


def built(name: str) -> str:
    return str(Path(os.environ.get("BUILD_DIR") or PROJECT / "build/release", "bin", name))


def fleet_program() -> str:
    return built("scripted-fleet")


def simulate_campaign(words: Sequence[str]) -> Campaign:
    """The core alone, against the same model on a virtual clock."""
    done = subprocess.run([built("sim_bench_model"), *words], stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, timeout=LIMIT_S)
    if not done.stdout:
        raise RuntimeError(f"{words}: exit status {done.returncode}:\n{done.stderr}")
    told = json.loads(done.stdout)
    return Campaign(done.returncode, told["record"], told["report"],
                    score_report(told["record"], told["report"]))


def run_campaign(words: Sequence[str], options: Sequence[str] = (),
                 under: Sequence[str] = ()) -> Campaign:
    """`words` go to the fleet, and `options` to railcheck. `under` starts the fleet."""
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "record.json")
        done = subprocess.run(
            [*under, fleet_program(), *words, f"--record={record}", "--", *options, "--format=json",
             f"--db={folder}/railcheck.db"],
            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=LIMIT_S)
        if not done.stdout or not record.exists():
            raise RuntimeError(f"exit status {done.returncode}, and no report:\n{done.stderr}")
        planted, report = json.loads(record.read_text()), json.loads(done.stdout)
    return Campaign(done.returncode, planted, report, score_report(planted, report))
