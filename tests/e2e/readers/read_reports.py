"""Reads reports as their consumers do, and holds them against each other.

usage: read_reports.py SCHEMA STEM...    reads STEM.json, STEM.csv and STEM.xml
"""

import csv
import json
import sys

import jsonschema
import junitparser


def read_json(schema, path):
    with open(path, encoding="ascii") as file:
        report = json.load(file)
    jsonschema.Draft202012Validator(schema).validate(report)
    return report


def check_csv(report, path):
    with open(path, encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, strict=True))
    for row in rows:
        assert None not in row and None not in row.values(), row
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row.values()), row
    assert (rows[0]["record"], rows[0]["status"]) == ("campaign", report["campaign"]["status"])
    for record, key in ("node", "nodes"), ("finding", "findings"), ("note", "notes"):
        assert sum(row["record"] == record for row in rows) == len(report[key]), key
    hcas = [hca for node in report["nodes"] for hca in node["hcas"]]
    for key in "ceiling_gbps", "floor_gbps", "reached_gbps", "share":
        cells = [row[key] for row in rows if row["record"] == "hca"]
        assert [float(cell) if cell else None for cell in cells] == [hca[key] for hca in hcas], key
    causes = [row["cause"] or None for row in rows if row["record"] == "finding"]
    assert causes == [finding["cause"] for finding in report["findings"]]
    cells = [row["gbps"] for row in rows if row["record"] == "measurement"]
    figures = [float(cell) if cell else None for cell in cells]
    assert figures == [m["gbps"] for pair in report["pairs"] for m in pair["measurements"]]


def check_junit(report, path):
    (suite,) = junitparser.JUnitXml.fromfile(path)
    claimed = (suite.tests, suite.failures, suite.errors, suite.skipped)
    suite.update_statistics()
    assert claimed == (suite.tests, suite.failures, suite.errors, suite.skipped), claimed
    classes = [case.classname for case in suite]
    assert classes.count("railcheck.nodes") == len(report["nodes"])
    rails = {hca["rail"] for node in report["nodes"] for hca in node["hcas"]} - {None}
    assert classes.count("railcheck.rails") == len(rails)
    assert len({(case.classname, case.name) for case in suite}) == suite.tests
    assert (suite.failures + suite.errors == 0) == (report["campaign"]["status"] == "pass")


def main():
    with open(sys.argv[1], encoding="utf-8") as file:
        schema = json.load(file)
    jsonschema.Draft202012Validator.check_schema(schema)
    # The published schema allows for members to come. Today's must all be in it.
    for part in schema, *schema["$defs"].values():
        part["additionalProperties"] = False
    for stem in sys.argv[2:]:
        report = read_json(schema, stem + ".json")
        check_csv(report, stem + ".csv")
        check_junit(report, stem + ".xml")


main()
