import re

import pytest

from benchmarks import tables
from benchmarks.tables import PAGES
from support import ROOT, reference


def test_the_algorithm_reference_is_in_step_with_the_parameters(plugin):
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run `make reference`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_python_examples_run(capsys):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python-api.md").read_text("utf-8"), re.DOTALL)
    exec("\n".join(examples), {})
    assert "single pixel" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_table_is_empty_or_ragged(page):
    text = page.read_text("utf-8")
    marked = list(tables.MARKED.finditer(text))
    assert len(marked) == len(re.findall(r"^<!-- table:", text, re.MULTILINE)), "a table has no end marker"
    assert [each["name"] for each in marked if "|---" not in each["body"]] == []
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        assert len(table.splitlines()) > 2, table
        assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}) == 1, table


def test_a_benchmark_writes_its_table_between_the_markers(tmp_path, monkeypatch):
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- table: t -->\n<!-- end -->\nAfter\n", "utf-8")
    monkeypatch.setattr(tables, "PAGES", [page])
    tables.print_table("t", ["Work", "Time"], [["a", 1]])
    assert "Work" not in page.read_text("utf-8")
    monkeypatch.setenv(tables.WRITE, "1")
    tables.print_table("t", ["Work", "Time"], [["a", 1], ["b", 2000]])
    tables.print_table("t", ["Work", "Time"], [["a", 0.5]], keep_other_rows=True)
    table = "| Work | Time |\n|---|---|\n| a | 0.500 |\n| b | 2,000 |"
    assert page.read_text("utf-8") == f"Before\n<!-- table: t -->\n\n{table}\n\n<!-- end -->\nAfter\n"
