"""Publishes a folder of workflow files, all or none, and writes the published ones to a folder."""

from collections.abc import Mapping
from pathlib import Path

import networkx as nx
from django.db import transaction

from orchestration.core.actors import Actor
from orchestration.core.errors import Invalid, Refused
from workflows import selectors, services
from workflows.checker import Report
from workflows.language.reader import read_outline
from workflows.lint import files
from workflows.models import Workflow

SUFFIXES = (".yaml", ".yml", ".json")


class UnsoundFolder(Invalid):
    def __init__(self, reports: Mapping[str, Report]) -> None:
        detail = f"Nothing was published, because of errors in {', '.join(reports)}."
        findings = [
            f.as_json() | {"file": file} for file, each in reports.items() for f in each.findings
        ]
        super().__init__("unsound_workflow", detail, findings=findings)
        self.reports = reports


def read_folder(folder: Path) -> dict[str, str]:
    names = [each for each in files.files_in(folder) if each.lower().endswith(SUFFIXES)]
    if not names:
        raise Invalid("empty", f"{folder} holds no workflow files.")
    return {name: files.read_own(files.read_bytes(Path(name)), name) for name in names}


@transaction.atomic
def publish_all(
    *, sources: Mapping[str, str], actor: Actor, dry_run: bool = False
) -> dict[str, services.Publication]:
    """`sources` are by file name. One that is unchanged keeps its triggers' publisher."""
    actor.require("workflows.publish_workflow")
    published, unsound = {}, {}
    for file in _children_first(sources):
        try:
            published[file] = services.publish(source=sources[file], actor=actor, if_changed=True)
        except services.Unsound as refusal:
            unsound[file] = refusal.report
        except Refused as refusal:
            raise type(refusal)(
                refusal.code, f"{file}: {refusal.detail} Nothing was published."
            ) from None
    if unsound:
        raise UnsoundFolder(unsound)
    transaction.set_rollback(dry_run)
    return published


def _children_first(sources: Mapping[str, str]) -> list[str]:
    """It makes each workflow's row, so that those which call one another can be checked."""
    outlines = {file: read_outline(source) for file, source in sources.items()}
    by_name: dict[str, str] = {}
    for file, outline in outlines.items():
        if outline.name and by_name.setdefault(outline.name, file) != file:
            raise Invalid(
                "same_name", f"{by_name[outline.name]} and {file} are both called {outline.name}."
            )
        if outline.workflow and not selectors.named(outline.workflow.name):
            Workflow.objects.create(name=outline.workflow.name)
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(sources)
    for file, outline in outlines.items():
        called = services.children_of(outline.workflow) if outline.workflow else ()
        graph.add_edges_from((file, by_name[name]) for name in sorted(called) if name in by_name)
    return list(nx.dfs_postorder_nodes(graph))


def export_all(folder: Path) -> list[Path]:
    """A file that already holds the workflow is written over, whatever it is called."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = [each for each in files.files_in(folder) if each.lower().endswith(SUFFIXES)]
        homes = {read_outline(files.read_source(Path(each))).name: Path(each) for each in names}
        written = []
        for version in selectors.current_versions():
            name, suffix = (
                version.workflow.name,
                ".json" if version.source.lstrip()[:1] == "{" else ".yaml",
            )
            written.append(homes.get(name, folder / f"{name}{suffix}"))
            written[-1].write_bytes(version.source.encode())
    except OSError as error:
        raise Invalid("unwritable", f"Cannot write to {folder}: {error.strerror}.") from error
    return written
