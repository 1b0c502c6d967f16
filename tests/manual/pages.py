"""Reads the manual: its examples, links, headings and options."""
import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
WHOLE_CELL = re.compile(r"(?<=\| )`((?:railcheck(?:-\w+)?|sudo|tar) [^`]*)`(?= \|)")
PLACEHOLDER = re.compile(r"\[[A-Z-]|\b[A-Z]{4,}\b")


@dataclass
class Example:
    section: str
    command: str
    shown: str = ""  # The output that the page gives under a `$` prompt.


def prose(page):
    return BLOCK.sub("", page.read_text())


def commands_of(script):
    """Each on one line, without its comment."""
    joined = re.sub(r"(?: \\|( &&))\n *", r"\1 ", script)
    return [re.sub(r"\s+# .*", "", line) for line in joined.splitlines() if line]


def sections():
    for page in PAGES:
        for number, section in enumerate(re.split(r"^## .*", page.read_text(), flags=re.M)):
            yield f"{page.name}-{number}", section


def examples():
    for name, section in sections():
        for language, text in BLOCK.findall(section):
            if text.startswith("$ "):
                yield Example(name, *text[2:].split("\n", 1))
            elif language == "sh" or re.search(r"^railcheck(-\w+)? ", text, re.M):
                yield from (Example(name, command) for command in commands_of(text))
        for command in WHOLE_CELL.findall(BLOCK.sub("", section)):
            if not PLACEHOLDER.search(command):
                yield Example(name, command.replace("\\|", "|"))


def queries():
    return [text for page in PAGES for language, text in BLOCK.findall(page.read_text())
            if language == "sql"]


def anchors(page):
    """As GitHub makes them of the headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def links(page):
    return re.findall(r"\]\((?!\w+://)([^)]*)\)", prose(page))


def options(page):
    """The long options in its text and examples, less those of its anchors."""
    return set(re.findall(r"(?<![\w#-])--[a-z][a-z-]*", page.read_text()))
