#!/usr/bin/env -S python3 -B
"""Runs a campaign for each kind of noise and fault, scores it, and says whether it is right."""
from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

from campaign import Campaign, run_campaign, simulate_campaign

NOISE = "spread=5 collisions=20 stall=5 spine=2 shuffled=1"
RETESTS_MAX = 40
SURVEYS = 2
COLUMNS = {"named": "named", "missed": "missed", "good_cards_bad": "good bad",
           "suspect_nodes": "suspect", "false_faults": "false faults",
           "false_warnings": "false warnings"}


def blames_nothing_good(run: Campaign) -> bool:
    return not (run.score.good_cards_bad or run.score.false_faults or run.score.lost_nodes)


def is_calm(run: Campaign) -> bool:
    return blames_nothing_good(run) and len(run.score.false_warnings) <= 3 \
        and len(run.score.suspect_nodes) * 200 <= run.record["nodes"]


def passes(run: Campaign) -> bool:
    return run.status == 0 and is_calm(run)


def accuses_no_node(run: Campaign) -> bool:
    """For noise so heavy that it may be called a fault of the fabric, and may take its time."""
    return not (run.score.good_cards_bad or run.score.suspect_nodes)


def names_all(run: Campaign) -> bool:
    """A card that is slow only with all rails loaded cannot show that beside a dead one."""
    hidden = {f"{card['node']} {card['hca']}" for card in run.record["bad_cards"]
              if card["fault"] == "slow-loaded" and not card["shown"]
              and sum(other["node"] == card["node"] for other in run.record["bad_cards"]) > 1}
    return run.score.missed <= hidden and blames_nothing_good(run)


def names_only(run: Campaign) -> bool:
    return names_all(run) and not run.score.suspect_nodes and not run.score.false_warnings


def clears_none(run: Campaign) -> bool:
    return run.score.missed == run.score.accused and not run.score.passed \
        and blames_nothing_good(run)


def names_some(run: Campaign) -> bool:
    """A card that has failed twice is never `good`, and none has more than its retests."""
    shown = {f"{card['node']} {card['hca']}": card["shown"] for card in run.record["bad_cards"]}
    return blames_nothing_good(run) and all(shown[card] < 2 for card in run.score.passed) \
        and all(card["connections"] - SURVEYS <= RETESTS_MAX for card in run.record["bad_cards"])


def planted(run: Campaign) -> int:
    return len(run.record["bad_cards"])


def failed_once(run: Campaign) -> int:
    return sum(card["shown"] > 0 for card in run.record["bad_cards"])


def finds_all(run: Campaign) -> bool:
    return run.score.missed == run.score.warned and is_calm(run)


def faults_the_fabric(run: Campaign) -> bool:
    return run.status == 1 and bool(run.score.of_the_fleet) and blames_nothing_good(run) \
        and not run.score.false_warnings


def warns_of_the_limit(run: Campaign) -> bool:
    return bool(run.score.of_the_fleet) and names_only(run) \
        and run.status == int(bool(run.record["bad_cards"]))


@dataclass
class Row:
    words: str
    is_right: Callable[[Campaign], bool]
    options: str = ""
    to_name: Callable[[Campaign], int] | None = None  # of which 90% are named, over all seeds


ROWS = [
    Row("", passes),
    *(Row(noise, passes) for noise in ("spread=5", "collisions=20 shuffled=1", "stall=5",
                                       "spine=2 shuffled=1", "spine=2 leaves=given", NOISE,
                                       f"{NOISE} leaves=given")),
    *(Row(f"{fault} {noise}".strip(), names_all)
      for fault in ("dead=4", "corrupt=4", "slow=4,rate=70", "slow-sending=4,rate=70",
                    "slow-receiving=4,rate=70", "slow-loaded=4,rate=70")
      for noise in ("", NOISE)),
    Row(f"dead=2 corrupt=2 slow=2 slow-sending=2 slow-loaded=2 {NOISE}", names_all),
    Row("corrupt-once=2", clears_none),
    Row("failing-transfers=10", names_some, to_name=planted),
    Row("slow-transfers=10", names_some, to_name=planted),
    Row("failing-connections=10", names_some, to_name=failed_once),
    Row("dead-crossings=12.5 shuffled=1", faults_the_fabric),
    Row("a100=50 shuffled=1 slow=8", names_only),
    Row("slow=60%,rail=2,rate=70", names_only),
    Row("slow=60%,rate=70", names_only),
    Row("dead-leaf=1 shuffled=1", names_only),
    Row("dead-leaf=1 shuffled=1 leaves=given", names_only),
    Row("blinking-leaf=1 shuffled=1 rails-per-leaf=8", names_only),
    Row("dead-leaf=1 shuffled=1 leaves=hidden", lambda run: not run.score.good_cards_bad),
    Row("group-nodes=3 dead=2,group=0,rail=0 leaves=given", names_only),
    Row("group-nodes=1 dead=2 slow=2", names_only),
    *(Row(f"{limit} {fault}".strip(), warns_of_the_limit)
      for limit in ("memory-gbps=800", "uplink-gbps=400") for fault in ("", "dead=1")),
    Row("lossy=1", finds_all),
    Row("latency=1", finds_all),
    Row("a100=87 slow=2,node=0", names_only),
    Row("lossy=35%", finds_all),
    Row("latency=30%", finds_all),
    Row("slow-transfers=20%", names_some, to_name=planted),
    Row("dead-leaf=1 shuffled=1 leaves=hidden group-nodes=6",
        lambda run: not run.score.good_cards_bad),
    *(Row(noise, accuses_no_node)
      for noise in ("spread=12", "stall=30", "collisions=5 shuffled=1 leaves=hidden")),
    Row("job=50 lossy=1,loss=3,rate=57", finds_all, "--passive"),
]


def judge(row: Row, runs: list[Campaign], quiet_s: float | None) -> str:
    named = sum(len(run.score.named) for run in runs)
    wanted = 0.9 * sum(map(row.to_name, runs)) if row.to_name else 0
    if not all(map(row.is_right, runs)) or named < wanted:
        return "WRONG"
    is_late = quiet_s and row.is_right is passes and max(map(seconds, runs)) > 2 * quiet_s
    return "LATE" if is_late else "right"


def seconds(run: Campaign) -> float:
    return float(run.record["cost"]["campaign_s"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("match", nargs="?", default="", help="only the rows that hold this text")
    parser.add_argument("--nodes", type=int, default=64)
    parser.add_argument("--seed", type=int, default=1, help="the first")
    parser.add_argument("--seeds", type=int, default=1, help="counts are summed over so many")
    parser.add_argument("--simulator", action="store_true", help="run the core alone")
    parser.add_argument("--speed", type=float, default=1, help="times are judged only at 1")
    parser.add_argument("--jobs", type=int, default=8, help="campaigns at once")
    parser.add_argument("--fail-fast", action="store_true", help="stop at the first wrong row")
    given = parser.parse_args()
    rows = [row for row in ROWS if (not row.words or given.match in row.words)
            and not (given.simulator and row.options)]
    seeds = range(given.seed, given.seed + given.seeds)

    def run_row(row: Row, seed: int) -> Campaign:
        words = [str(given.nodes), f"seed={seed}", *row.words.split()]
        run = simulate_campaign(words) if given.simulator \
            else run_campaign([*words, f"--speed={given.speed}"], row.options.split())
        del run.report["nodes"]
        return run

    print("     ", *COLUMNS.values(), "exit", "rounds", "time,s", "fleet", sep="  ")
    wrong, quiet_s = 0, 0.0
    with ThreadPoolExecutor(given.jobs) as pool, ExitStack() as at_end:
        at_end.callback(pool.shutdown, cancel_futures=True)
        pending = [[pool.submit(run_row, row, seed) for seed in seeds] for row in rows]
        for row, futures in zip(rows, pending):
            runs = [future.result() for future in futures]
            longest_s = max(map(seconds, runs))
            quiet_s = quiet_s or longest_s
            verdict = judge(row, runs, quiet_s if given.speed == 1 else None)
            wrong += verdict != "right"
            bad_seeds = [str(seed) for seed, run in zip(seeds, runs) if not row.is_right(run)]
            print(f"{verdict:5}",
                  *(f"{sum(run.score.counts()[name] for run in runs):{len(title)}}"
                    for name, title in COLUMNS.items()),
                  f"{max(run.status for run in runs):4}",
                  f"{max(run.report['campaign']['rounds'] for run in runs):6}", f"{longest_s:6.0f}",
                  f"{row.words or 'quiet'} {row.options}".strip()
                  + (f" (seeds {','.join(bad_seeds)})" if bad_seeds else ""), sep="  ", flush=True)
            if wrong and given.fail_fast:
                return 1
    print(f"{len(rows) - wrong} of {len(rows)} rows are right")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
