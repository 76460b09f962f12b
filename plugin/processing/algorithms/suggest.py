from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputNumber, QgsProcessingParameterFileDestination

from ...core.errors import MAX_SITES, SecondOpinionError
from ...core.messages import counted
from ...core.progress import Progress
from .. import parameters as p
from ..algorithm import IMPROVE, Algorithm

if TYPE_CHECKING:
    from ..inputs import Inputs
    from ..outputs import Outputs


class Suggest(Algorithm):
    NAME = "suggest"
    TITLE = "Suggest where to label next"
    GROUP = IMPROVE

    def definitions(self) -> list[p.Definition]:
        return [
            *p.sampling(),
            p.integer(
                "COUNT",
                "Number of sites",
                "Several short rounds teach more than one long one, since each round learns from the one before.",
                default=10,
                limits=(1, MAX_SITES),
            ),
            *p.advanced(p.review(), p.seed()),
            p.vector_output(
                "OUTPUT",
                "Sites to label",
                "Points, each with its reason. Start with rank 1. The field “class” is empty, for you to fill in.",
                kind=p.SourceType.TypeVectorPoint,
            ),
            p.with_help(
                QgsProcessingParameterFileDestination("GPX", "Sites for a GPS", "GPX files (*.gpx)", None, True, False),
                "The same sites as waypoints, for a GPS receiver or a field app.",
            ),
            QgsProcessingOutputNumber("SITE_COUNT", "Sites"),
        ]

    def execute(self, inputs: Inputs, outputs: Outputs, progress: Progress) -> None:
        from ...layers.outputs.styles import style_sites
        from ...layers.outputs.waypoints import GPS_FORMATS
        from ...layers.review.reviewed import run_reviewed
        from ...layers.workflows.suggestion import SiteFinder

        endings = {name: Path(outputs.results.get(name, "")).suffix.lower() for name in ("OUTPUT", "GPX")}
        if outputs.wanted("GPX") and endings["GPX"] not in GPS_FORMATS:
            raise SecondOpinionError("The file of sites for a GPS must end in .gpx or .kml.")
        review = inputs.review()
        run = run_reviewed(inputs.job(progress), review, progress.part(0, 0.3))
        finder, count = SiteFinder(run.before, run.job.context), inputs.integer("COUNT")
        sites = finder.find(
            run.after.samples,
            count,
            review.skips,
            review.crs,
            seed=inputs.integer("SEED"),
            progress=progress.part(0.3, 1),
        )
        if len(sites) < count:
            progress.warn(
                f"There is room for {counted(len(sites), 'site')}, not {count}. The rest of the raster is labelled, "
                "masked or without data."
            )
        style = None if endings["OUTPUT"] in GPS_FORMATS else style_sites
        outputs.features("OUTPUT", finder.table(enumerate(sites, 1), endings["OUTPUT"]), style)
        if outputs.wanted("GPX"):
            outputs.features("GPX", finder.table(enumerate(sites, 1), endings["GPX"]))
        outputs.results.update(SITE_COUNT=len(sites))
