"""The manual's pages, and the parts of Markdown that its tests read."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*MANUAL, *sorted(ROOT.glob("*.md")), *sorted((ROOT / "bench").glob("*.md"))]
BLOCK = re.compile(r"(?ms)^ *```(?P<language>\w*)\n(?P<body>.*?)^ *```$")


def prose(page: Path) -> str:
    """The page without its code blocks."""
    return BLOCK.sub("", page.read_text("utf-8"))
