#!/usr/bin/env python3
"""
usage: tests/fleet/score.py RECORD REPORT

Holds a campaign's JSON report against what `scripted-fleet --record` says was planted.
"""
from __future__ import annotations

import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Card = tuple[str, str]  # a node and an HCA

RAILS = 8
TWO_ENDED = ("ambiguous", "path")  # these kinds leave open which end is bad


@dataclass
class Score:
    """A part is "NODE HCA" for a card, and the switch's name for a leaf."""
    named: set[str] = field(default_factory=set)  # by a fault on exactly that part
    missed: set[str] = field(default_factory=set)  # all other planted parts
    warned: set[str] = field(default_factory=set)  # missed, but with a warning on exactly it
    accused: set[str] = field(default_factory=set)  # missed, but as one of the two ends of a fault
    passed: set[str] = field(default_factory=set)  # bad cards whose status is `good`
    good_cards_bad: set[str] = field(default_factory=set)
    suspect_nodes: set[str] = field(default_factory=set)  # of those that have no bad card
    lost_nodes: set[str] = field(default_factory=set)
    false_faults: list[Json] = field(default_factory=list)
    false_warnings: list[Json] = field(default_factory=list)
    of_the_fleet: list[Json] = field(default_factory=list)  # of dead crossings or a host limit

    def counts(self) -> dict[str, int]:
        return {name: len(value) for name, value in vars(self).items()}


def names_leaf(finding: Json, cards: list[Json]) -> bool:
    """By the switch's name, or by Slurm's name for its group together with its rail."""
    words = set(re.findall(r"\w+", " ".join([finding["message"], *finding["evidence"]])))
    subject = set(re.findall(r"\w+", finding["message"]))
    return finding["kind"] == "fabric" and (
        cards[0]["leaf"] in words
        or f"group{cards[0]['group']}" in subject
        and finding["hca"] in {None, *(card["hca"] for card in cards)})


def is_of_the_fleet(finding: Json, record: Json) -> bool:
    if record["dead_crossings"] and finding["kind"] in ("fabric", "path"):
        return bool(finding["severity"] == "fault")
    return bool(record["host_limit"] and finding["severity"] == "warning" and not finding["node"])


def judge_finding(finding: Json, record: Json, cards: set[Card], leaves: dict[str, list[Json]],
                  score: Score) -> None:
    is_fault = finding["severity"] == "fault"
    ends = (finding["node"], finding["peer"]) if finding["kind"] in TWO_ENDED else ()
    among = {f"{node} {finding['hca']}" for node in ends if (node, finding["hca"]) in cards}
    exact = {leaf for leaf, under in leaves.items() if names_leaf(finding, under)}
    if not ends and (finding["node"], finding["hca"]) in cards:
        exact.add(f"{finding['node']} {finding['hca']}")
    own = {f"{node} {hca}" for node, hca in cards if node == finding["node"]} \
        if not ends and not finding["hca"] else set()
    if len(own) == RAILS:  # one finding stands for a node whose cards are all bad
        exact |= own
    if exact:
        (score.named if is_fault else score.warned).update(exact)
    elif among and is_fault:
        score.accused |= among
    elif is_of_the_fleet(finding, record):
        score.of_the_fleet.append(finding)
    else:
        (score.false_faults if is_fault else score.false_warnings).append(finding)


def score_report(record: Json, report: Json) -> Score:
    score = Score()
    cards = {(card["node"], card["hca"]) for card in record["bad_cards"]}
    bad_nodes = {node for node, _ in cards}
    leaves: dict[str, list[Json]] = {}
    for card in record["under_bad_leaves"]:
        leaves.setdefault(card["leaf"], []).append(card)
    for finding in report["findings"]:
        judge_finding(finding, record, cards, leaves, score)
    score.missed = ({" ".join(card) for card in cards} | set(leaves)) - score.named
    score.warned &= score.missed
    score.accused &= score.missed
    for node in report["nodes"]:
        if node["status"] == "suspect" and node["id"] not in bad_nodes:
            score.suspect_nodes.add(node["id"])
        if node["status"] == "unreachable":
            score.lost_nodes.add(node["id"])
        for hca in node["hcas"]:
            is_bad = (node["id"], hca["name"]) in cards
            if hca["status"] == ("good" if is_bad else "bad"):
                (score.passed if is_bad else score.good_cards_bad).add(
                    f"{node['id']} {hca['name']}")
    return score


def main() -> int:
    if len(sys.argv) != 3:
        print(__doc__.strip(), file=sys.stderr)
        return 2
    score = score_report(*(json.loads(Path(path).read_bytes()) for path in sys.argv[1:]))
    for name, count in score.counts().items():
        print(f"{name.replace('_', ' '):16}{count}")
    return int(any((score.missed, score.good_cards_bad, score.suspect_nodes, score.lost_nodes,
                    score.false_faults, score.false_warnings)))


if __name__ == "__main__":
    sys.exit(main())
