"""Figures printed in papers. Their protocols differ from ours, so they are never ranked."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

from dabench.boards.ranking.statistics import mean


@dataclass(frozen=True)
class Paper:
    """Each method's errors on ``tasks``, or its mean alone where there are no tasks."""

    source: str
    differences: str
    tasks: Sequence[str]
    errors: dict[str, list[float]]

    @property
    def means(self) -> dict[str, float]:
        return {method: mean(errors) for method, errors in self.errors.items()}


def _errors(rows: dict[str, str], *, accuracy: bool = False) -> dict[str, list[float]]:
    return {
        method: [round(1 - float(x), 4) if accuracy else float(x) for x in row.split()]
        for method, row in rows.items()
    }


_AMAZON = [f"{s}-{t}" for s, t in permutations(("books", "dvd", "electronics", "kitchen"), 2)]
_COURTY = "Courty, Flamary, Tuia & Rakotomamonjy, IEEE TPAMI 2017"

_DALC = Paper(
    "Germain, Habrard, Laviolette & Morvant, ICML 2016, Table 1",
    "About 40,000 tf-idf features for each task. The SVM is chosen by source cross-validation, "
    "and DALC on a grid of 20 by 20.",
    _AMAZON,
    _errors(
        {
            "SVM": ".179 .290 .251 .203 .269 .232 .287 .267 .129 .267 .253 .149",
            "DASVM": ".193 .226 .179 .202 .186 .183 .305 .214 .149 .259 .198 .157",
            "CODA": ".181 .232 .215 .217 .214 .181 .275 .239 .134 .247 .238 .153",
            "PBDA": ".183 .263 .229 .197 .241 .186 .232 .221 .141 .247 .233 .129",
            "DALC": ".178 .212 .194 .186 .245 .175 .240 .256 .123 .236 .225 .131",
        }
    ),
)

PAPERS = {
    "amazon-per-task": [_DALC],
    "amazon": [
        _DALC,
        Paper(
            "Ganin et al., JMLR 17, 2016, Table 1a",
            "The same 5,000 features. Reverse validation on one 90/10 split, where we use five "
            "folds. Printed as accuracies.",
            _AMAZON,
            _errors(
                {
                    "SVM": ".799 .748 .769 .743 .748 .746 .705 .726 .847 .707 .736 .842",
                    "NN": ".790 .747 .778 .720 .732 .778 .709 .733 .854 .708 .739 .841",
                    "DANN": ".784 .733 .779 .723 .754 .783 .713 .738 .854 .709 .740 .843",
                    "mSDA+SVM": ".830 .766 .821 .826 .739 .842 .762 .770 .847 .769 .788 .861",
                    "mSDA+NN": ".824 .770 .842 .823 .768 .853 .770 .759 .863 .721 .789 .850",
                    "mSDA+DANN": ".829 .804 .843 .825 .809 .849 .774 .781 .881 .718 .789 .856",
                },
                accuracy=True,
            ),
        ),
    ],
    "moons": [
        Paper(
            f"{_COURTY}, Table 1",
            "Their own draw of the moons, ten times over. The noise, the centre and direction of "
            "the turn, and how the transport was regularised are not stated: compare trends only.",
            [f"moons-{degrees}" for degrees in (10, 20, 30, 40, 50, 70, 90)],
            _errors(
                {
                    "SVM": "0 .104 .240 .312 .400 .764 .828",
                    "DASVM": "0 0 .259 .284 .334 .747 .820",
                    "PBDA": "0 .094 .103 .225 .412 .626 .687",
                    "OT-exact": "0 .028 .065 .109 .206 .394 .507",
                    "OT-IT": "0 .007 .054 .102 .221 .398 .508",
                    "OT-GL": "0 0 0 .013 .196 .378 .508",
                    "OT-Laplace": "0 0 .004 .062 .201 .402 .524",
                }
            ),
        )
    ],
    "office-caltech": [
        Paper(
            f"{_COURTY}, Table 3",
            "Nearest-neighbour classifier, 20 source images a class (8 for DSLR), and parameters "
            "chosen with target labels. Printed as accuracies; these are the means of its twelve "
            "rows, which are about two points worse than its printed means.",
            [],
            _errors(
                {"1-NN": ".2697", "JDA": ".4223", "OT-IT": ".3984", "OT-GL": ".4567"},
                accuracy=True,
            ),
        )
    ],
}
