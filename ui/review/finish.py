"""The Finish tab, which makes the map, exports a review or applies it to its layer."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from qgis.core import QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, Qt, QUrl, pyqtSignal
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import QFileDialog, QListWidget, QListWidgetItem, QPushButton, QWidget

from ...plugin.core.dependencies import require_scikit_learn
from ...plugin.core.errors import SecondOpinionError
from ...plugin.core.progress import Progress
from ...plugin.layers.editing.apply_review import MatchedReview, misfit_warning
from ...plugin.layers.editing.corrections import Corrections
from ...plugin.layers.editing.edit_buffer import apply_corrections
from ...plugin.layers.inputs.job import SamplingJob
from ...plugin.layers.inputs.value_maps import with_value_maps
from ...plugin.layers.outputs.files import vector_style_text
from ...plugin.layers.outputs.staging import Staging, Target
from ...plugin.layers.outputs.styles import label_colours
from ...plugin.layers.outputs.tables import Table
from ...plugin.layers.review.export import FIT_TEXTS, corrected_table, log_table, unsure_table
from ...plugin.layers.review.file import Edit, EditState, Review, ReviewChanged
from ...plugin.layers.review.reviewed import match_job
from ...plugin.layers.workflows.reviewed_map import ReviewedMap, make_reviewed_map
from ...plugin.review.changes import Change
from ..dock import Host
from ..widgets.basic import GAP, column, paragraph, tip
from .model import ReviewModel
from .results import add_raster, add_vector
from .tasks import EditReader
from .texts import decided

_MISFITS = "These decisions no longer fit their labels, so they change nothing. Click one to see it on the map."
_FORMATS = {
    ".tif": "GeoTIFF",
    ".gpkg": "GeoPackage",
    ".shp": "Shapefile",
    ".geojson": "GeoJSON",
    ".csv": "CSV",
    ".gpx": "GPX",
    ".kml": "KML",
}


class FinishPanel(QWidget):
    misfit_chosen = pyqtSignal(bytes)  # its outline, as WKB

    def __init__(self, model: ReviewModel) -> None:
        super().__init__()
        self._session = model.session
        self.map = _button("Make the map…", "Classifies the whole raster, with your decisions so far")
        self.accuracy, self.report = paragraph(), _button("Open the map's report", "Accuracy and area of each class")
        self._report = QUrl()
        self.report.clicked.connect(lambda: QDesktopServices.openUrl(self._report))
        for widget in (self.accuracy, self.report):
            widget.hide()
        self.labels = _button("Export corrected labels…", "A copy of your labels with the decisions applied")
        self.log = _button("Export decision log…", "Who decided what and when, with the notes")
        self.unsure = _button("Export unsure points…", "For a field check: GeoPackage, GPX, KML or CSV")
        self.apply = _button("Apply to the labels layer", "Nothing is saved until you save the layer's edits")
        about = paragraph(
            "Exports leave your labels as they are. Apply edits them in QGIS, where you can undo it or save it."
        )
        self.misfits, self._about_misfits = (
            QListWidget(focusPolicy=Qt.FocusPolicy.NoFocus, wordWrap=True),
            paragraph(_MISFITS),
        )
        self.misfits.itemClicked.connect(lambda item: self.misfit_chosen.emit(item.data(Qt.ItemDataRole.UserRole)))
        buttons = self.labels, self.log, self.unsure, self.apply
        self.setLayout(
            column(
                self.map,
                self.accuracy,
                self.report,
                *buttons,
                about,
                self._about_misfits,
                self.misfits,
                None,
                margin=2 * GAP,
            )
        )
        self.apply.setEnabled(model.can_edit)
        model.changed.connect(self._follow)

    def _follow(self, change: Change) -> None:
        if not change & Change.DECISIONS:
            return
        decisions = self._session.misfits
        self.misfits.clear()
        for decision in decisions:
            item = QListWidgetItem(f"Step {decision.step}: {decided([decision])}", self.misfits)
            item.setToolTip(tip(FIT_TEXTS[decision.fit].capitalize()))
            item.setData(Qt.ItemDataRole.UserRole, decision.geometry)
        for widget in (self.misfits, self._about_misfits):
            widget.setVisible(bool(decisions))

    def show_map(self, made: ReviewedMap) -> None:
        self.accuracy.setText("\n\n".join(made.findings))
        self._report = QUrl.fromLocalFile(str(made.report))
        for widget in (self.accuracy, self.report):
            widget.show()

    def release(self) -> None:
        self.setEnabled(True)


def _button(title: str, help_text: str) -> QPushButton:
    button = QPushButton(title)
    button.setToolTip(help_text)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


class _Export(NamedTuple):
    table: Table
    remark: str = ""
    written: Callable[[], None] = lambda: None


class Finisher(QObject):
    def __init__(self, model: ReviewModel, panel: FinishPanel, host: Host, edit_reader: EditReader) -> None:
        super().__init__(model)
        self._model, self._session, self._panel, self._edit_reader = model, model.session, panel, edit_reader
        self._iface, worker, status = host
        self._worker, self._status, self._project = worker, status, QgsProject.instance()
        self._settings = replace(model.session.settings, selected_only=False)  # an export holds the whole layer
        worker.stopped.connect(panel.release)
        panel.map.clicked.connect(status.guarded(self._make_map))
        panel.labels.clicked.connect(status.guarded(self._export_labels))
        panel.log.clicked.connect(status.guarded(self._export_log))
        panel.unsure.clicked.connect(status.guarded(self._export_unsure))
        panel.apply.clicked.connect(status.guarded(self._apply))

    def export(self, title: str, word: str, endings: tuple[str, ...], make: Callable[[str], Table]) -> None:
        """`make` gets the ending of the chosen file, on another thread."""
        if path := self._ask(title, word, endings):
            self._write(path, lambda _: _Export(make(path.suffix)))

    def _make_map(self) -> None:
        require_scikit_learn()
        if path := self._ask("Map", "map", (".tif",)):
            read_job, review = self._snapshot()
            settings, project = self._settings, self._project
            colours = label_colours(self._model.labels, settings.parameters.get("CLASS_FIELD", ""))
            inputs = settings.files(project)

            def work(progress: Progress) -> ReviewedMap:
                job = read_job(progress.part(0, 0.05))
                return make_reviewed_map(job, review, path, colours, inputs, progress.part(0.05, 1))

            def show(made: ReviewedMap) -> None:
                for raster, scene in zip(made.rasters, settings.rasters("SCENES", project)):
                    add_raster(raster, made.style, scene, project)
                self._panel.show_map(made)
                self._status.say(f"Made “{path.name}”.")

            self._run("Making the map", work, show)

    def _export_labels(self) -> None:
        if path := self._ask("Corrected labels", "corrected", (".gpkg", ".shp", ".geojson")):
            match, file = self._matching(), self._session.file

            def make(progress: Progress) -> _Export:
                corrections = Corrections(match(progress.part(0, 0.3)), progress.part(0.3, 0.9))
                edits = corrections.edits(all_families=True)

                def record() -> None:
                    with suppress(SecondOpinionError):  # a review that cannot be written may still be exported
                        corrections.matched.save_findings(file)
                        file.add_edits(edits, uuid4().hex, EditState.EXPORTED, path)

                filtered = (
                    " Features that the layer's filter hides are not in it." * corrections.layer.source.is_partial
                )
                return _Export(corrected_table(corrections.table), corrections.message + filtered, record)

            self._write(path, make, like_labels=True)

    def _export_log(self) -> None:
        if path := self._ask("Decision log", "log", (".csv", ".gpkg")):
            match = self._matching()
            self._write(path, lambda progress: _Export(log_table(match(progress))))

    def _export_unsure(self) -> None:
        session = self._session
        unsure = session.cursor.history.unsure()
        if not unsure:
            self._status.announce("Nothing is marked as unsure.")
        elif path := self._ask("Unsure points", "unsure", (".gpkg", ".gpx", ".kml", ".csv")):
            self._write(
                path,
                lambda _: _Export(unsure_table(unsure, session.locator.crs, path.suffix, session.source.job.context)),
            )

    def _apply(self) -> None:
        layer, match, session = self._model.labels, self._matching(), self._session
        state = _edit_state(layer)

        def work(progress: Progress) -> tuple[Corrections, list[Edit]]:
            corrections = Corrections(match(progress.part(0, 0.3)), progress.part(0.3, 1))
            return corrections, corrections.edits(all_families=False)

        def edit(found: tuple[Corrections, list[Edit]]) -> None:
            corrections, edits = found
            if _edit_state(layer) != state or corrections.matched.review.revision != session.file.revision:
                raise SecondOpinionError("Something changed in the meantime, so nothing was applied. Apply again.")
            if not corrections.any:
                warning = misfit_warning(corrections.matched.misfits)
                text = f"Nothing changed. {warning}" if warning else "The layer already agrees with your decisions."
                self._status.announce(text)
                return
            corrections.matched.save_findings(session.file)
            apply_corrections(layer, corrections, edits, session.file)
            self._iface.setActiveLayer(layer)  # QGIS's Undo acts on the active layer, and Ctrl+Z on the map reaches it
            self._iface.mapCanvas().setFocus()
            self._status.announce(f"{corrections.message} Save the layer's edits, or take them back with Edit > Undo.")

        self._run("Applying", work, edit)

    def _matching(self) -> Callable[[Progress], MatchedReview]:
        """Work for another thread, on the layer as it is now."""
        read_job, review = self._snapshot()
        return lambda progress: match_job(read_job(progress.part(0, 0.3)), review, progress.part(0.3, 1))

    def _snapshot(self) -> tuple[Callable[[Progress], SamplingJob], Review]:
        self._edit_reader.catch_up()
        read_job, file = self._settings.reading(self._project), self._session.file
        review = file.read()
        if review.revision != file.revision:
            raise ReviewChanged
        return read_job, review

    def _run(self, title: str, work: Callable[[Progress], Any], done: Callable[[Any], None]) -> None:
        self._worker.run(title, work, done)
        self._panel.setEnabled(False)  # a second export would cancel the first

    def _ask(self, title: str, word: str, endings: tuple[str, ...]) -> Path | None:
        review = self._session.file.path
        offered = review.with_name(f"{review.stem.removesuffix('_review')}_{word}{endings[0]}")
        filters = {f"{_FORMATS[ending]} (*{ending})": ending for ending in endings}
        name, chosen = QFileDialog.getSaveFileName(self._panel, title, str(offered), ";;".join(filters))
        if not name:
            return None
        return Path(name if Path(name).suffix.lower() in endings else name + filters.get(chosen, endings[0]))

    def _write(self, path: Path, make: Callable[[Progress], _Export], *, like_labels: bool = False) -> None:
        inputs, context = self._settings.files(self._project), self._project.transformContext()

        def write(progress: Progress) -> _Export:
            with Staging(inputs) as staging:
                staged = staging.path(path)
                export = make(progress)
                export.table.write(staged, context)
                if style := with_value_maps(export.table.fields, None):
                    staging.set_style(Target(path), style, partial(vector_style_text, staged, style))
                progress(1)
            export.written()
            return export

        def show(done: _Export) -> None:
            add_vector(path, self._model.labels, self._project, same_style=like_labels)
            self._status.announce(f"Exported “{path.name}”. {done.remark}".strip())

        self._run("Exporting", write, show)


def _edit_state(layer: QgsVectorLayer) -> tuple[object, ...]:
    return layer.undoStack().index(), layer.undoStack().count(), layer.subsetString()
