"""Runs the tests, many at once, since each mostly waits."""
import argparse
import concurrent.futures
import fnmatch
import os
import sys
import textwrap
import time
import traceback

from model.error import TwinError
from model.twin import become_root, railcheck_program

# These fill CASES.
from . import bed, ceilings, engine, images, matrix, mixed  # noqa: F401 (they fill CASES)
from . import moving, rails, reruns, shapes  # noqa: F401
from .case import CASES

JOBS_PER_CORE = 4
JOBS_MAX = 32


def read_options():
    parser = argparse.ArgumentParser(prog="tests/twin/run", description="Runs the twin's tests.")
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help="a test, a machine type, a group such as rails, or a pattern with *")
    parser.add_argument("--quick", action="store_true", help="leave out most of the matrix")
    parser.add_argument("--list", action="store_true", help="only name the tests")
    parser.add_argument("--jobs", "-j", type=int, help="tests at once",
                        default=min(JOBS_PER_CORE * len(os.sched_getaffinity(0)), JOBS_MAX))
    options = parser.parse_args()
    for name in options.names:
        if not any(matches(case, name) for case in CASES):
            parser.error(f"no test is named {name}; see --list")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options


def matches(case, name):
    return fnmatch.fnmatchcase(case.name, name) or fnmatch.fnmatchcase(case.name, f"{name}/*")


def run(case):
    """Returns its seconds, and what went wrong or None."""
    began, failure = time.monotonic(), None
    try:
        case.run()
    except (AssertionError, TwinError) as error:
        failure = str(error) or traceback.format_exc()
    except Exception:
        failure = traceback.format_exc()
    return time.monotonic() - began, failure


def run_all(cases, jobs):
    """Returns the names of those that failed."""
    failed = []
    with concurrent.futures.ThreadPoolExecutor(jobs) as pool:
        running = {pool.submit(run, case): case for case in cases}
        try:
            for future in concurrent.futures.as_completed(running):
                name, (seconds, failure) = running[future].name, future.result()
                print(f"{'FAIL' if failure else 'ok  '} {name} ({seconds:.0f} s)", flush=True)
                if failure:
                    print(textwrap.indent(failure, "     "), flush=True)
                    failed.append(name)
        except KeyboardInterrupt:
            os._exit(130)  # Its twins end with this process.
    return failed


def main():
    options = read_options()
    cases = [case for case in CASES if (case.quick or not options.quick)
             and any(matches(case, name) for name in options.names or ["*"])]
    if options.list:
        print("\n".join(case.name for case in cases))
        return 0
    try:
        railcheck_program()
        become_root()
    except TwinError as error:
        print(f"tests/twin/run: {error}", file=sys.stderr)
        return 2
    failed = run_all(cases, options.jobs)
    for name in sorted(failed):
        print(f"failed: {name}")
    print(f"{len(cases) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed else 0
