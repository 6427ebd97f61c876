"""The manual's links, paths and abbreviations all lead somewhere."""

import re
import unittest
from pathlib import Path

from pages import MANUAL, PAGES, ROOT, prose
from test_layout import FILES

LINK = re.compile(r"\]\(([^)\s]+)\)")
TOPS = "abi|bench|cmake|constraints|docs|driver|examples|firmware|requirements|rtl|scripts|sim"
PATH = re.compile(rf"(?<![\w/.-])(?:-I)?((?:{TOPS}|tests|\.ci)/[\w./*-]*)")
PLACEHOLDER = re.compile(r"\b(NAME|BOARD|PROFILE)\b")


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def links(page: Path) -> list[tuple[Path, str]]:
    """Each file that the page links to, with the anchor in it."""
    targets = [each.partition("#") for each in LINK.findall(prose(page)) if "://" not in each]
    return [((page.parent / (file or page.name)).resolve(), anchor) for file, _, anchor in targets]


def paths(page: Path) -> set[str]:
    """The repository's paths in the page's code, whether in blocks or in sentences."""
    code = " ".join(re.findall(r"`([^`]+)`", page.read_text("utf-8")))
    return {each.rstrip("./") for each in PATH.findall(code) if not PLACEHOLDER.search(each)}


def sentences(page: Path) -> str:
    """The page's own words: no headings, code, or links, which may quote another page's title."""
    return " ".join(re.sub(r"(?m)^#.*|`[^`]*`|\[[^\]]*\]\([^)]*\)", "", prose(page)).split())


class References(unittest.TestCase):
    def test_links_and_anchors_resolve(self) -> None:
        found = [(page, *link) for page in PAGES for link in links(page)]
        self.assertGreater(len(found), 200)
        known = {page: anchors(page) for page in PAGES}
        broken = [
            f"{page.relative_to(ROOT)}: {file}#{anchor}"
            for page, file, anchor in found
            if not file.exists() or (anchor and anchor not in known.get(file, ()))
        ]
        self.assertEqual(broken, [])

    def test_named_paths_exist(self) -> None:
        found = [(page, path) for page in PAGES for path in sorted(paths(page))]
        self.assertGreater(len(found), 100)
        missing = [f"{page.name}: {path}" for page, path in found if not any(ROOT.glob(path))]
        self.assertEqual(missing, [])

    def test_the_source_names_real_pages(self) -> None:
        sources = [file for file in FILES if file.suffix not in {".md", ".png"}]
        named = {
            (str(file), page.decode())
            for file in sources
            for page in re.findall(rb"\bdocs/[\w/-]+\.md", (ROOT / file).read_bytes())
        }
        self.assertGreater(len(named), 20)
        self.assertEqual([each for each in sorted(named) if not (ROOT / each[1]).exists()], [])

    def test_the_index_lists_every_page(self) -> None:
        index = ROOT / "docs/README.md"
        self.assertEqual(set(MANUAL) - {file for file, _ in links(index)}, {index})

    def test_a_page_spells_out_an_abbreviation_where_it_first_uses_it(self) -> None:
        glossary = ROOT / "docs/glossary.md"
        table = prose(glossary).partition("## Terms")[0].partition("---|\n")[2]
        abbreviations = re.findall(r"(?m)^\| (\w+) \|", table)
        self.assertGreater(len(abbreviations), 30)
        bare = []
        for page in set(MANUAL) - {glossary}:
            text = sentences(page)
            for each in abbreviations:
                first = re.search(rf"(\(?)\b{each}s?\b(\)?)", text)
                if first and first.groups() != ("(", ")"):
                    bare.append(f"{page.relative_to(ROOT)}: {each}")
        self.assertEqual(sorted(bare), [])


if __name__ == "__main__":
    unittest.TestCase.maxDiff = None
    unittest.main()
