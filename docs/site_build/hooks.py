"""MkDocs hooks that turn pages written for a git host into a site that needs no network.

A page links to other files by their paths in the repository. On the site, such a link leads to the
page that shows the file: a lesson with its output, a package's reference, or else a listing.
"""

import html
import posixpath
import re
from pathlib import Path

from api_pages import PACKAGES, api_page, lay_out_as_installed, source_of
from latex2mathml.converter import convert
from lesson_pages import lesson_page
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import event_priority
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
LESSONS = {
    f"examples/{path.name}": f"lessons/{path.stem}.md" for path in ROOT.glob("examples/lesson_*.py")
}
REFERENCES = {source_of(package): f"api/{package}.md" for package in PACKAGES}
TOP_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
#: The page of the site for each file that is neither in docs/ nor shown as a listing.
PAGES = TOP_PAGES | LESSONS | REFERENCES
LANGUAGES = {".py": "python", ".pyx": "cython", ".pxi": "cython", ".c": "c", ".h": "c"}

LINK = re.compile(r"(?<=\]\()(?!https?:)[\w./-]+(?=[#)])")
MATHS = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
FUNCTION = re.compile(r"<mi>(ln|cos)</mi>")  # the converter leaves no space around these
SPACED_FUNCTION = r'<mo lspace="0.15em" rspace="0.15em">\1</mo>'


@event_priority(100)
def on_config(config: MkDocsConfig) -> None:
    """This comes first, since mkdocstrings passes over a folder that is not yet there."""
    lay_out_as_installed(ROOT, ROOT / "build" / "api")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the pages that are made from the code, and point every link at a page."""

    def add(page: str, content: str | bytes) -> None:
        files.append(File.generated(config, page, content=content))

    def page_for(path: str) -> str:
        if path.startswith("docs/") and not path.endswith(".py"):
            return path.removeprefix("docs/")
        if path in PAGES:
            return PAGES[path]
        page = f"source/{path}.md"
        if files.get_file_from_path(page) is None:
            add(page, listing(ROOT / path))
        return page

    def relinked(text: str, path: str) -> str:
        """The Markdown of the file at `path`, with its links as the site needs them."""

        def link(found: re.Match[str]) -> str:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), found[0]))
            return posixpath.relpath(page_for(target), posixpath.dirname(page_for(path)) or ".")

        return LINK.sub(link, text)

    for file in files.documentation_pages():
        file.content_string = relinked(file.content_string, f"docs/{file.src_uri}")
    for path, page in TOP_PAGES.items():
        add(page, relinked((ROOT / path).read_text(encoding="utf-8"), path))
    for path, page in LESSONS.items():
        text, pictures = lesson_page(ROOT / path)
        add(page, relinked(text, path))
        add(f"lessons/{Path(path).name}", (ROOT / path).read_bytes())
        for name, picture in pictures.items():
            add(f"lessons/{name}", picture)
    for package in PACKAGES:
        add(f"api/{package}.md", api_page(package))
    return files


def listing(path: Path) -> str:
    """A page that shows a source file, or those of a folder."""
    if not path.exists():
        raise PluginError(f"a page links to {path}, which does not exist")
    parts = ["---\nsearch: {exclude: true}\n---", f"# `{path.relative_to(ROOT).as_posix()}`"]
    files = [path] if path.is_file() else [f for f in path.iterdir() if f.suffix in LANGUAGES]
    for file in sorted(files):
        if file != path:
            parts.append(f"## `{file.name}`")
        language, code = LANGUAGES.get(file.suffix, "text"), file.read_text(encoding="utf-8")
        parts.append(f'````{language} linenums="1"\n{code}````')
    return "\n\n".join(parts)


def on_page_content(content: str, **_: object) -> str:
    """Typeset LaTeX as MathML, which needs no script, and name source files as installed."""

    def mathml(found: re.Match[str]) -> str:
        tag, latex = found[1], html.unescape(found[2])
        latex = latex.replace(
            "{aligned}", "{align*}"
        )  # git hosts want one, the converter the other
        display = "block" if tag == "div" else "inline"
        typeset = FUNCTION.sub(SPACED_FUNCTION, convert(latex, display=display))
        return f'<{tag} class="maths">{typeset}</{tag}>'

    return MATHS.sub(mathml, content).replace("<code>build/api/", "<code>")
