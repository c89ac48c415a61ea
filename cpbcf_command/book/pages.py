"""An executed notebook as HTML that needs no script and no network: nbconvert's, with the equations as MathML."""

import re
from functools import cache
from typing import Any

import nbformat
from bs4 import BeautifulSoup, Tag
from jinja2 import pass_context
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

# Code starts folded where JupyterLab folds it, and in the set-up. nbconvert's own picture drops the alternative text.
CELLS = """{% extends "basic/index.html.j2" %}
{% block input_group %}
{% set folded = cell.metadata.get("jupyter", {}).source_hidden or cell.source.startswith(("import ", "from ")) %}
<details class="code" {{ "" if folded else "open" }}><summary>Code</summary>{{ cell.source | highlight_code }}</details>
{% endblock %}
{% block data_png scoped %}
<img alt="{{ output.metadata.alt | e }}" src="data:image/png;base64,{{ output.data['image/png'] | e }}">
{% endblock %}
{% block data_latex scoped %}{{ output.data["text/latex"] | markdown2html }}{% endblock %}"""
WRAPPERS = ["cell", "inner_cell", "text_cell_render", "output_wrapper", "output"]


class _WithMathML(IPythonRenderer):
    def inline_math(self, body: str, display: str = "inline") -> str:
        try:
            tex = body.replace("{aligned}", "{align*}")  # the converter lines up only the latter
            return convert(tex, display=display).replace(' xmlns="http://www.w3.org/1998/Math/MathML"', "")
        except Exception:  # the converter's errors share no narrower class
            return f"<code>{self.escape_html(body)}</code>"

    def block_math(self, body: str) -> str:
        return self.inline_math(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(rf"\begin{{{name}}}{body}\end{{{name}}}")


@pass_context
def _markdown(context: Any, source: str) -> str:
    renderer = _WithMathML(escape=False, attachments=context.get("cell", {}).get("attachments"))
    return MarkdownWithMath(renderer).render(source)


@cache
def _exporter() -> HTMLExporter:
    prompts = {"exclude_input_prompt": True, "exclude_output_prompt": True}
    return HTMLExporter(template_name="basic", raw_template=CELLS, filters={"markdown2html": _markdown}, **prompts)


def render(notebook: bytes) -> BeautifulSoup:
    """Headings, paragraphs, code and outputs are all siblings, so that a section is a run of them."""
    node = nbformat.reads(notebook.decode(), 4)
    node.cells = [cell for cell in node.cells if "answer" not in cell.metadata.get("tags", [])]  # nobody can type here
    markup, _ = _exporter().from_notebook_node(node)
    page = BeautifulSoup(markup, "html.parser")
    for wrapper in page.find_all("div", class_=WRAPPERS):
        wrapper.unwrap()
    # IPython's listing of source code brings a style that would shade every other output.
    for unwanted in [
        *page("a", class_="anchor-link"),
        *page("script"),
        *page("style", string=re.compile(r"\.output_html")),
    ]:
        unwanted.decompose()
    return page


def section(page: BeautifulSoup, heading: str) -> list[Tag]:
    """The prose and outputs under a second-level heading, or nothing if the page has no such heading."""
    blocks, inside = [], False
    for block in page.find_all(True, recursive=False):
        if block.name == "h2":
            inside = block.get_text() == heading
        elif inside and "code" not in block.get_attribute_list("class"):
            blocks.append(block)
    return blocks
