"""MkDocs hooks that add two pages from outside docs/ to the manual's site, and keep their links working."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]
# Each file of the repository, and its place in the site.
ADDED = {
    "CHANGELOG.md": "changelog.md",
    "src/deltarad/tracking/outlining/MODEL_CARD.md": "measured/model-card.md",
}
RELATIVE_LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")


def on_files(files, config):
    for source, place in ADDED.items():
        files.append(File.generated(config, place, abs_src_path=str(ROOT / source)))


def on_page_markdown(markdown, page, **_):
    """Turn links between the repository's files into links between the site's pages."""
    folder = Path(page.file.abs_src_path).resolve().parent.relative_to(ROOT).as_posix()

    def in_site(link):
        target = posixpath.normpath(posixpath.join(folder, link[0]))
        if target not in ADDED and not target.startswith("docs/"):
            return link[0]
        place = ADDED.get(target, target.removeprefix("docs/"))
        return posixpath.relpath(place, posixpath.dirname(page.file.src_uri) or ".")

    return RELATIVE_LINK.sub(in_site, markdown)
