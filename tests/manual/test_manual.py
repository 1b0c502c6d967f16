"""Holds README.md and docs/ to the programs. tests/e2e/cli/examples.bats runs it."""
import os
import re
import sqlite3
import subprocess
import unittest
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path

import pages
from cluster import Cluster
from lists import ELSEWHERE, FOREIGN_OPTIONS, RUN, UNTESTED
from pages import PAGES, ROOT

EXAMPLES = list(pages.examples())


class Examples(unittest.TestCase):
    maxDiff = None

    def test_listed(self):
        commands = {example.command for example in EXAMPLES}
        patterns = [*UNTESTED, *(pattern for listed in ELSEWHERE.values() for pattern in listed)]
        self.assertEqual([command for command in sorted(commands - set(RUN))
                          if not any(fnmatchcase(command, pattern) for pattern in patterns)], [],
                         "these are in no list of tests/manual/lists.py")
        unused = [pattern for pattern in patterns
                  if not any(fnmatchcase(command, pattern) for command in commands)]
        self.assertEqual([*set(RUN) - commands, *unused], [], "these are not in the manual")
        for file, test in ELSEWHERE:
            self.assertTrue(f'@test "{test}' in (ROOT / "tests/e2e" / file).read_text(),
                            f"{file} has no test: {test}")

    def test_run(self):
        cluster = Cluster(Path(os.environ["BATS_TEST_TMPDIR"]))
        self.assert_queries_answer(cluster)
        for example in EXAMPLES:
            if example.command in RUN:
                with self.subTest(section=example.section, command=example.command):
                    done = cluster.shell(example.command, cluster.folder_for(example.section))
                    self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
                    self.assert_result(example, done.stdout or done.stderr, cluster)

    def assert_queries_answer(self, cluster):
        folder = cluster.folder_for("queries")
        cluster.shell("railcheck exclude add gpu01", folder)
        self.assertEqual(len(pages.queries()), 5)
        with closing(sqlite3.connect(folder / "railcheck.db")) as db:
            for query in pages.queries():
                self.assertTrue(db.execute(query).fetchall(), query)

    def assert_result(self, example, output, cluster):
        wanted = RUN[example.command]
        if wanted is None:
            self.assertEqual(output, example.shown)
        elif isinstance(wanted, str):
            self.assertRegex(output, wanted)
        else:
            for name, pattern in wanted.items():
                self.assertRegex((cluster.folder_for(example.section) / name).read_text(), pattern)


class Text(unittest.TestCase):
    def test_links(self):
        broken, linked = [], set()
        for page in PAGES:
            for link in pages.links(page):
                path, _, anchor = link.partition("#")
                target = (page.parent / path).resolve() if path else page
                linked.add(target if target != page else None)
                if not target.exists() or anchor and anchor not in pages.anchors(target):
                    broken.append(f"{page.name}: {link}")
        self.assertEqual(broken, [])
        self.assertEqual(set(PAGES[1:]) - linked, set(), "no page links to these")

    def test_options(self):
        def help_of(*words):
            return subprocess.run([*words, "--help"], capture_output=True, text=True).stdout

        railcheck = os.environ["RAILCHECK"]
        helps = [help_of(railcheck), help_of(railcheck + "-agent"),
                 help_of(ROOT / "scripts/railcheck-drain")]
        helps += [help_of(railcheck, name) for name in re.findall(r"^  ([a-z]+)", helps[0], re.M)]
        known = set(re.findall(r"--[a-z][a-z-]*", "".join(helps)))
        self.assertEqual([f"{page.name}: {option}" for page in PAGES
                          for option in sorted(pages.options(page) - known)
                          if option not in FOREIGN_OPTIONS.get(page.name, "").split()], [])
