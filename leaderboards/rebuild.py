"""Compute what the project's boards lack, and publish it. `make leaderboards` runs this.

A published run is reused while its revisions and data hold, and a finished one is kept in
``results/``, so the script can be stopped and started again at any time. Name parts, as in
``rebuild.py suite regression``, to do those alone.
"""

import sys
from pathlib import Path
from typing import Any

import dabench
from dabench.api.request import Request
from dabench.boards.published import AUDITS, published_records, read_audits
from dabench.boards.publishing import publish
from dabench.boards.ranking.scope import data_of
from dabench.cli.output import ConsoleReporter, warn
from dabench.execution.sweep import sweep
from dabench.results.store import Store

FOLDER = Path(__file__).parent
RESULTS = Path("results")

SOURCE_ONLY = "plain,svm,logistic,forest,boosting,knn,majority"
PAPERS = "dalc,dalc-centred,pbda,probcs,probcs-anchored"
CORE = f"svm,{PAPERS},loo-self-training"
LIGHT = "spectral-cut,scl,coral,subspace-alignment,tca,jda,importance-weighting,kmm,kliep"
NEWER = "spl,meda,standardise,unit-length,bbse,mlls,rulsif,linear-ot,jdot"
TRANSPORTS = "ot-entropic,ot-group-lasso"
HEAVY = f"coda,sda,msda,dann,{TRANSPORTS}"
# Methods that do well on the suite, and so are run on `everyday` too.
LEADING = "meda,jda,linear-ot,subspace-alignment,dann,coral,standardise,coda"
SELF_LABELLING = "tsvm,dasvm"
FEW_LABELS = "auto,target-only,pooled,feature-augmentation"
DEEP = "deep-source,deep-dann,deep-coral,dan,cdan,mcc,shot,adabn,fixmatch,mean-teacher,mdd"
REJECTING = "source-model,reject-entropy,reject-distance,spl+reject-distance,oslpp,ovanet"
SOURCE_FREE = "source-model,lame,t3a,adabn,shot,nrc"
MULTI = "heart-multi,gas-multi,crisis-multi,office-caltech-multi,amazon-multi"
REGRESSION = "bikes,housing,wine-quality,air-quality,parkinsons,house-prices"
AUDITED = f"{CORE},importance-weighting,kliep,scl"

# Methods, tasks, and the other arguments of `dabench.run`.
PARTS: dict[str, list[tuple[str, str, dict[str, Any]]]] = {
    "suite": [
        ("auto", "suite", {"estimators": "all"}),
        (f"{SOURCE_ONLY},{CORE},{NEWER},{LIGHT},{HEAVY}", "suite", {}),
        (f"{SELF_LABELLING},msda-dann", "suite", {}),
        (f"{SOURCE_ONLY},auto,dalc,loo-self-training,meda,spl,standardise", "heart,gas,crisis", {}),
        (FEW_LABELS, "suite,heart,gas,crisis,amazon,office-caltech", {"target_labels": 20}),
    ],
    "everyday": [
        ("auto", "everyday", {"estimators": "all"}),
        (f"{SOURCE_ONLY},{CORE},{LEADING}", "everyday", {}),
        (FEW_LABELS, "everyday", {"target_labels": 20}),
    ],
    "classic": [
        (f"{CORE},{LIGHT},{HEAVY},{SELF_LABELLING},msda-dann", "moons,amazon", {}),
        ("auto,spl,meda,standardise,logistic,forest", "amazon", {}),
        (f"{CORE},{LIGHT},{SELF_LABELLING}", "shifts,amazon-text", {}),
        (f"{CORE},{LIGHT},{TRANSPORTS},auto,spl,meda,standardise", "office-caltech", {}),
        ("svm,loo-self-training,auto", "amazon", {"features": "log-tfidf"}),
        (CORE, "amazon-text", {"features": "log-tfidf"}),
        (CORE, "amazon-text", {"features": "embedding"}),
    ],
    "reproduction": [
        ("dalc,pbda,probcs", "amazon", {"grid": "paper"}),
        ("probcs", "amazon", {"grid": "paper", "sweep": {"margin": [0.5, 2]}}),
        ("svm,dasvm,coda,pbda,dalc", "amazon-per-task", {}),
        ("unit-length+svm", "amazon-per-task", {"selector": "source-cv"}),
        ("dalc", "amazon-per-task", {"params": {"C": 0}}),
        ("pbda,dalc", "amazon-per-task", {"grid": "paper"}),
    ],
    "several-sources": [("svm,auto,dalc-multi,pbda-multi,source-vote,jcpot,monge", MULTI, {})],
    "regression": [
        ("auto", REGRESSION, {"estimators": "disagreement"}),
        ("plain,svm,logistic,forest,majority", REGRESSION, {}),
        ("standardise,coral,importance-weighting,rulsif,jdot", REGRESSION, {}),
        (FEW_LABELS, REGRESSION, {"target_labels": 20}),
    ],
    "deep": [
        (DEEP, "digits,activity", {"features": "raw"}),
        (
            "deep-source,deep-dann,mcc",
            "activity",
            {"features": "raw", "params": {"rotation": True}},
        ),
        ("svm,logistic,spl", "office-images", {}),
    ],
    "office-31": [
        (methods, "office-31", options)
        for methods in ("svm,spl,meda", DEEP, "dalc,probcs,pbda")
        for options in ({}, {"encoder": "resnet-50"})
    ]
    + [("logistic", "office-31", {})],
    "settings": [
        ("source-model,spl,class-weighting", "office-31", {"setting": "partial"}),
        (REJECTING, "office-31,digits,gas", {"setting": "open"}),
        (REJECTING, "office-31", {"setting": "universal"}),
        (SOURCE_FREE, "office-31,digits,gas", {"setting": "source-free"}),
        # What expecting other classes costs when they are the same.
        (REJECTING, "office-31,digits,gas", {}),
        ("class-weighting", "office-31", {}),
    ],
    "audits": [
        (AUDITED, "moons,shifts,office-caltech,amazon,amazon-text", {}),
        ("svm,dalc,dalc-centred,loo-self-training", "suite", {}),
    ],
}


def rebuild(methods: str, tasks: str, options: dict[str, Any], *, audit: bool) -> None:
    published = published_records(FOLDER)
    done = {r.key for r in published if r.ok and not audit}
    done |= {
        old.run_key(name) for old in read_audits(FOLDER / AUDITS) if audit for name in old.picks
    }
    request = Request.of(method=methods, task=tasks, seed="all", results=RESULTS, **options)
    runs = request.plan(ConsoleReporter(), audited="all" if audit else None)
    # With one source that selector refuses, and a refusal is not published.
    runs = [run for run in runs if run.selector.name != "leave-one-source-out"]
    # An entry is ranked only if one version of the code made all of it, so it is redone whole.
    lacking = {run.method.name for run in runs if run.identity.key not in done}
    runs = [run for run in runs if run.method.name in lacking]
    print(f"{tasks} {options or ''}: {', '.join(sorted(lacking)) or 'nothing'} to add")
    records = [result.record for result in sweep(runs, request.execution, ConsoleReporter())]
    if audit and records:
        publish([], FOLDER, warn, audits=records)
    elif records:
        data = {data_of(record) for record in records}
        stored = Store(RESULTS).records()
        records += [record for record in stored if record.is_baseline and data_of(record) in data]
        publish(records, FOLDER, warn, drop_class_scores=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        for board in PARTS[part]:
            rebuild(*board, audit=part == "audits")
    print(verdict := dabench.verify(FOLDER))
    sys.exit(not verdict.ok)
