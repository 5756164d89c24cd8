"""Methods that label target rows, and learn from their own labels."""

from dabench import Axes, GridRequest, MethodSpec


def tsvm_grid(request: GridRequest) -> Axes:
    C = [0.1, 1.0] if request.kernel == "linear" else [1.0, 10.0]
    return {"kernel": [request.kernel], "target_weight": [0.1, 1.0], "C": C}


def dasvm_grid(request: GridRequest) -> Axes:
    # Higher than the SVM's, since every row spends some iterations at a hundredth of C.
    if request.kernel == "linear":
        return {"kernel": ["linear"], "C": [1.0, 3.0, 10.0]}
    return {"kernel": ["rbf"], "rho": [0.01], "C": [1.0, 10.0, 100.0]}


SPECS = [
    MethodSpec(
        "tsvm",
        "dabench_methods.semi_supervised.tsvm:TSVM",
        description="SVM that also chooses the target's labels, to keep its margin clear of them.",
        reference="Sindhwani & Keerthi, Large Scale Semi-supervised Linear SVMs, SIGIR 2006",
        revision=2,
        grid=tsvm_grid,
        one_vs_rest=True,
        developed_on=("amazon", "moons"),
        shifts=("distant",),
    ),
    MethodSpec(
        "dasvm",
        "dabench_methods.semi_supervised.dasvm:DASVM",
        description="SVM in which self-labelled target rows gradually replace the source.",
        reference="Bruzzone & Marconcini, Domain Adaptation Problems: A DASVM Classification "
        "Technique and a Circular Validation Strategy, IEEE TPAMI 32(5), 2010",
        revision=2,
        grid=dasvm_grid,
        one_vs_rest=True,
        developed_on=("amazon", "moons"),
    ),
    MethodSpec(
        "coda",
        "dabench_methods.semi_supervised.coda:CODA",
        description="Co-training of two linear views, on features that agree across domains.",
        reference="Chen, Weinberger & Blitzer, Co-Training for Domain Adaptation, NIPS 2011",
        grid={"penalty": [0.05, 0.02]},
        one_vs_rest=True,
        developed_on=("amazon", "moons"),
    ),
]
