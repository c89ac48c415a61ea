"""An executed notebook as HTML that needs no script and no network.

It is nbconvert's HTML, with the equations as MathML.
"""

import re
from functools import cache
from typing import Any

import nbformat
from bs4 import BeautifulSoup
from jinja2 import pass_context
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

# Code starts folded where JupyterLab folds it, and in the set-up.
# The picture has its own block because nbconvert's drops the alternative text.
CELLS = """{% extends "basic/index.html.j2" %}
{% block input_group %}
{% set hidden = cell.metadata.get("jupyter", {}).source_hidden -%}
{% set folded = hidden or cell.source.startswith(("import ", "from ")) %}
<details class="code" {{ "" if folded else "open" }}><summary>Code</summary>
{{- cell.source | highlight_code }}</details>
{% endblock %}
{% block data_png scoped %}
{% set image = output.data["image/png"] -%}
<img alt="{{ output.metadata.alt | e }}" src="data:image/png;base64,{{ image | e }}">
{% endblock %}
{% block data_latex scoped %}{{ output.data["text/latex"] | markdown2html }}{% endblock %}"""
WRAPPERS = ["cell", "inner_cell", "text_cell_render", "output_wrapper", "output"]
NAMESPACE = ' xmlns="http://www.w3.org/1998/Math/MathML"'


class _WithMathML(IPythonRenderer):
    def inline_math(self, body: str, display: str = "inline") -> str:
        tex = body.replace("{aligned}", "{align*}")  # the converter lines up only the latter
        try:
            mathml = convert(tex, display=display)
        except Exception:  # the converter's errors share no narrower class
            return f"<code>{self.escape_html(body)}</code>"
        return mathml.replace(NAMESPACE, "")

    def block_math(self, body: str) -> str:
        return self.inline_math(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(rf"\begin{{{name}}}{body}\end{{{name}}}")


@pass_context
def _markdown(context: Any, source: str) -> str:
    attachments = context.get("cell", {}).get("attachments")
    renderer = _WithMathML(escape=False, attachments=attachments)
    return MarkdownWithMath(renderer).render(source)


@cache
def _exporter() -> HTMLExporter:
    return HTMLExporter(
        template_name="basic",
        raw_template=CELLS,
        filters={"markdown2html": _markdown},
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )


def render(notebook: bytes) -> BeautifulSoup:
    """Make a page whose headings, prose, code and outputs are siblings, for `section` to cut."""
    node = nbformat.reads(notebook.decode(), 4)
    # Nobody can type an answer into a web page.
    node.cells = [cell for cell in node.cells if "answer" not in cell.metadata.get("tags", [])]
    markup, _ = _exporter().from_notebook_node(node)
    page = BeautifulSoup(markup, "html.parser")
    for wrapper in page.find_all("div", class_=WRAPPERS):
        wrapper.unwrap()
    anchor_links = page.find_all("a", class_="anchor-link")
    scripts = page.find_all("script")
    # IPython's listing of source code brings a style that would shade every other output.
    shading = page("style", string=re.compile(r"\.output_html"))
    for unwanted in [*anchor_links, *scripts, *shading]:
        unwanted.decompose()
    return page


def section(page: BeautifulSoup, heading: str) -> str:
    """Return the HTML of the prose and outputs under a second-level heading, if there is one."""
    blocks = []
    inside = False
    for block in page.find_all(True, recursive=False):
        if block.name == "h2":
            inside = block.get_text() == heading
        elif inside and "code" not in block.get_attribute_list("class"):
            blocks.append(str(block))
    return "".join(blocks)
