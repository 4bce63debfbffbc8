#!/usr/bin/env python3
"""Builds and runs the test suites, each case in a process of its own. tests/run starts this."""

import argparse
import fnmatch
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
IS_LINUX = sys.platform == "linux"
IS_ROOT = os.getuid() == 0
IN_PROCESS = ("unit", "proxy")
REAL_BINARY = ("e2e", "property")
SUITES = (*IN_PROCESS, "packaging", *REAL_BINARY)
AS_USER = ("setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups") if IS_ROOT else ()
# A sandbox without Landlock masks each socket of its network namespace, and bwrap fails on one that
# has just gone. So cases that run side by side must not see each other's.
OWN_NETWORK = ("unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
SECONDS_FOR_A_CASE = 900

QUICK = "~[stress]~[toolchain]"
# These files test how a policy is read and written, and the manual, which are the same on every host.
NOT_ABOUT_THE_HOST = ("check", "manual", "policy_files", "starters", "wrappers", "import", "init",
                      "cookbook", "cookbook_agents")
ABOUT_THE_HOST = QUICK + "".join(f"~[#{name}_test]" for name in NOT_ABOUT_THE_HOST)
# Between them, these files use all that the guard, the stage and the proxy do.
GUARD_AND_PROXY = ("paths", "next_run", "network", "trace")


@dataclass(frozen=True)
class Pass:
    """One way to run some suites."""

    suites: tuple[str, ...]
    prefix: tuple[str, ...] = ()
    # Catch2's test specifications. A case runs if it matches one of them.
    cases: tuple[str, ...] = ("",)
    sanitized: bool = False


WITH_OTHER_BWRAP = 'mount --bind other-bwrap /usr/bin/bwrap && exec "$@"'
PASSES = {
    "plain": Pass(SUITES) if IS_LINUX else Pass(REAL_BINARY, cases=("[portable]",)),
    "user": Pass(REAL_BINARY, prefix=AS_USER),
    "no-landlock": Pass(REAL_BINARY, cases=(ABOUT_THE_HOST + "~[seatbelt]~[sbpl]",),
                        prefix=("tests/older-kernel", "landlock", "--")),
    "no-mounts": Pass(REAL_BINARY, cases=(ABOUT_THE_HOST + "~[seatbelt]~[sbpl]",),
                      prefix=("tests/older-kernel", "landlock", "mount-api", "--", *AS_USER)),
    "other-bwrap": Pass(("e2e",), cases=(ABOUT_THE_HOST,),
                        prefix=("unshare", "-m", "sh", "-c", WITH_OTHER_BWRAP, "sh", *AS_USER)),
    "sanitized": Pass(IN_PROCESS, cases=(QUICK,), sanitized=True),
    "sanitized-e2e": Pass(("e2e",), prefix=AS_USER, sanitized=True,
                          cases=tuple(f"[#{name}_test]{QUICK}" for name in GUARD_AND_PROXY)),
}


@dataclass(frozen=True)
class Case:
    pass_name: str
    suite: str
    name: str

    def __str__(self) -> str:
        return f"{self.pass_name}, {self.suite}: {self.name}"


@dataclass(frozen=True)
class Result:
    case: Case
    succeeded: bool
    output: str
    seconds: float

    def reasons_to_skip(self) -> list[str]:
        found = re.findall(r"^ *skipped: (.*(?:\n  .+)*)", self.output, re.M)
        return sorted({" ".join(reason.split()) for reason in found})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/run", description="Builds and runs the tests.")
    parser.add_argument("words", nargs="*", metavar="SUITE|FILTER",
                        help=f"a suite ({', '.join(SUITES)}), a part of a case's name, or tags "
                        "such as '[stress]' and '[#git_test]'")
    parser.add_argument("--all", action="store_true",
                        help="also the packaging suite, and the cases that need a toolchain")
    parser.add_argument("--pass", dest="passes", action="append", choices=PASSES,
                        help="how to run them: by default plain, and for root also user")
    parser.add_argument("--sbx", type=Path, help="an installed sbx to test, in place of the build's")
    parser.add_argument("--bwrap", type=Path, help="the program for the pass other-bwrap")
    parser.add_argument("--expected-skips", type=Path, metavar="FILE",
                        help="fail a skip unless 'PASS: REASON' matches a line of this file")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="cases to run at once")
    parser.add_argument("--build", type=Path, default=SOURCE / "build", help="the build folder")
    parser.add_argument("--built", action="store_true", help="take that folder as it is")
    options = parser.parse_args()

    options.passes = options.passes or (["plain", "user"] if IS_ROOT and IS_LINUX else ["plain"])
    if "other-bwrap" in options.passes and not (options.bwrap and IS_ROOT):
        parser.error("the pass other-bwrap takes --bwrap, and root")
    by_default = [suite for suite in SUITES if options.all or suite != "packaging"]
    options.suites = [word for word in options.words if word in SUITES] or by_default
    filters = [word for word in options.words if word not in SUITES]
    options.filter = "".join(
        word if word.startswith(("[", "~")) else f'"*{escaped(word)}*"' for word in filters)
    if "[." not in options.filter:
        options.filter += "~[.]"
    if not filters and not options.all:
        options.filter += "~[toolchain]"
    return options


def escaped(name: str) -> str:
    return re.sub(r'([\\,\[\]"~])', r"\\\1", name)


def program(pass_name: str, suite: str) -> str:
    sanitized = PASSES[pass_name].sanitized and suite in IN_PROCESS
    return f"tests/{suite}-tests" + ("-sanitized" if sanitized else "")


def binary(pass_name: str, suite: str) -> str:
    return "tests/sbx-sanitized" if PASSES[pass_name].sanitized and suite == "e2e" else "sbx"


def lay_out(work: Path, build: Path) -> None:
    """Makes a copy that every user can reach, outside the folders that a sandbox has its own of."""
    for file in (build / "sbx", *(build / "tests").rglob("*")):
        if file.is_file() and os.access(file, os.X_OK):
            name = file.relative_to(build)
            # Each sbx has that name, and a folder to itself, which the tests put on PATH.
            copy = work / name / "sbx" if file.name.startswith("sbx") else work / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
    for folder in ("man", "packaging", "policies", "tests"):
        shutil.copytree(SOURCE / folder, work / "source" / folder)
    shutil.copy(SOURCE / "README.md", work / "source")
    subprocess.run(["chmod", "-R", "a+rX", work], check=True)


def list_cases(work: Path, pass_name: str, suite: str, wanted: str) -> list[Case]:
    command = [str(work / program(pass_name, suite)), "--filenames-as-tags"]
    is_catch2_2 = b"--list-test-names-only" in subprocess.check_output([*command, "--help"])
    command += ["--list-test-names-only"] if is_catch2_2 else ["--list-tests", "-v", "quiet"]
    command.append(",".join(cases + wanted for cases in PASSES[pass_name].cases))
    # Catch2 2 exits with the number of cases, so only a signal shows that it failed.
    listing = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if listing.returncode < 0:
        sys.exit(f"tests/run: cannot list the cases of {suite}")
    return [Case(pass_name, suite, name) for name in listing.stdout.splitlines() if name]


def run_case(work: Path, case: Case) -> Result:
    how = PASSES[case.pass_name]
    environment = os.environ | {
        "SBX": str((work / binary(case.pass_name, case.suite) / "sbx").resolve()),
        "SBX_TEST_PROGRAMS": str(work / "tests"),
        "SBX_SOURCE": str(work / "source"),
    }
    if case.pass_name not in ("plain", "user"):
        environment.setdefault("SBX_POLICIES", "50")
    apart = OWN_NETWORK if IS_ROOT and IS_LINUX else ()
    command = [*apart, *how.prefix, program(case.pass_name, case.suite), escaped(case.name)]
    started = time.monotonic()
    # A file, since a process that a failing case leaves behind would hold a pipe open.
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            status = subprocess.call(command, cwd=work, env=environment, stdin=subprocess.DEVNULL,
                                     stdout=log, stderr=log, timeout=SECONDS_FOR_A_CASE)
        except subprocess.TimeoutExpired:
            status = -1
        log.seek(0)
        output = log.read()
    ran = re.search(r"in 1 test case\)|^test cases: +1 ", output, re.M) is not None
    return Result(case, status == 0 and ran, output, time.monotonic() - started)


def judge(result: Result, expected_skips: list[str]) -> str:
    """Prints what a reader needs of the result, and returns its kind."""
    if not result.succeeded:
        print(f"FAILED  {result.case}\n{result.output}")
        return "failed"
    reasons = result.reasons_to_skip()
    for reason in reasons:
        line = f"{result.case.pass_name}: {reason}"
        if not any(fnmatch.fnmatchcase(line, pattern) for pattern in expected_skips):
            print(f"FAILED  {result.case}\n  this skip is not expected: {line}")
            return "failed"
    if reasons:
        print(f"skipped {result.case} ({'; '.join(reasons)})")
        return "skipped"
    return "passed"


def run_cases(work: Path, cases: list[Case], options: argparse.Namespace) -> Counter[str]:
    expected_skips = ["*"]
    if options.expected_skips:
        expected_skips = options.expected_skips.read_text(encoding="utf-8").splitlines()
    counts: Counter[str] = Counter()
    results = []
    on_terminal = sys.stdout.isatty()
    pool = ThreadPoolExecutor(options.jobs)
    try:
        for future in as_completed([pool.submit(run_case, work, case) for case in cases]):
            results.append(future.result())
            print("\r\033[K" if on_terminal else "", end="")
            counts[judge(results[-1], expected_skips)] += 1
            if on_terminal or len(results) % 50 == 0:
                progress = f"[{len(results)}/{len(cases)}] {results[-1].case}"
                print(progress[:79], end="" if on_terminal else "\n", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    print("\r\033[K" if on_terminal else "", end="")
    for result in sorted(results, key=lambda result: -result.seconds)[:10]:
        if result.seconds > 10:
            print(f"slow    {result.case} ({result.seconds:.0f} s)")
    # Once more, for a reader who has only the end of the output.
    for result in results:
        if not result.succeeded:
            print(f"failed  {result.case}")
    return counts


def main() -> int:
    options = parse_arguments()
    runs = [(name, suite) for name in options.passes for suite in PASSES[name].suites
            if suite in options.suites]
    targets = {"sbx", *(program(*run) for run in runs), *(binary(*run) for run in runs)}
    if not options.built and subprocess.call(["ninja", "-C", options.build, *sorted(targets)]) != 0:
        return 1

    with tempfile.TemporaryDirectory(prefix="sbx-tests.", dir="/var/tmp") as folder:
        work = Path(folder).resolve()
        if options.bwrap:
            shutil.copy(options.bwrap, work / "other-bwrap")
        lay_out(work, options.build)
        if options.sbx:
            # It is not copied, since an AppArmor profile goes by the executable's path.
            (work / "sbx/sbx").unlink()
            (work / "sbx/sbx").symlink_to(options.sbx.resolve())
        cases = [case for run in runs for case in list_cases(work, *run, options.filter)]
        if not cases:
            sys.exit("tests/run: no test matches")
        counts = run_cases(work, cases, options)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
