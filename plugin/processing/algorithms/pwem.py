from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...core.enums import Covariance
from .. import parameters as p
from ..algorithm import DetectorAlgorithm


class Pwem(DetectorAlgorithm):
    NAME = "pwem"

    def own_definitions(self, defaults: Mapping[str, Any]) -> list[p.Definition]:
        def integer(name: str, title: str, text: str, limits: tuple[int, int]) -> p.Definition:
            return p.integer(name, title, text, default=defaults[name], limits=limits)

        return [
            integer(
                "COUNT", "Pixels to list", "Suspects lists this many unreviewed pixels, the lowest first.", (1, 10**7)
            ),
            *p.advanced(
                integer(
                    "K_MIN",
                    "Minimum number of clusters",
                    "The fewest that are tried for each pair of classes.",
                    (2, 12),
                ),
                integer(
                    "K_MAX",
                    "Maximum number of clusters",
                    "Increase it if a unit has several kinds of spectrum, such as fresh and weathered rock.",
                    (2, 12),
                ),
                p.choice(
                    "COVARIANCE",
                    "Covariance",
                    "Full models the correlation between bands. Diagonal needs fewer pixels.",
                    among=Covariance,
                ),
                p.flag(
                    "BALANCED",
                    "Balance the classes",
                    "Treats rare and common classes equally. Turn this off for the exact formula of the paper, which "
                    "gives lower scores to a rare class.",
                    default=defaults["BALANCED"],
                ),
                integer(
                    "MOST_BANDS",
                    "Maximum number of bands for clustering",
                    "More bands than this are reduced to their principal components. With few labels, fewer are used.",
                    (1, 60),
                ),
                p.added_later(
                    integer(
                        "STARTS",
                        "Runs to average",
                        "Clustering depends on its random start, so the mean of several runs finds more errors. "
                        "0 is automatic: six runs, and fewer with many large classes. The paper uses 1.",
                        (0, 50),
                    )
                ),
            ),
        ]
