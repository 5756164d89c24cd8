"""Time a fit beside skada's, for every method that both have, on a small and a large task.

Both sides get the same rows, matching settings and one thread. Shallow methods end in a linear
hinge-loss SVM, or for JDOT in a kernel ridge regression on the labels 0 and 1. Deep ones train the
same network with the same optimiser, and no augmentation. skada is given dense rows; making them is
not timed. A fit that reaches the limit is stopped, and its ratio is then a lower bound.

`--weights` compares importance weighting on all twelve tasks of `amazon`.
"""

import argparse
import math
import multiprocessing
import sys
import time
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import skada
import skada.deep
import torch
from measure import one_thread, show
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import LinearSVC

import dabench
from dabench.core.specs import resolve
from dabench.registry.lookup import Registry
from dabench.toolkit import stack_rows, to_dense
from dabench_deep import networks
from dabench_deep.losses import MCC_TEMPERATURE, reverse_gradient
from dabench_deep.recipes import RECIPES

TASKS = ("phishing-name-ip", "books-dvd")
TASKS_OF_SEVERAL_SOURCES = ("heart-multi-hungarian", "amazon-multi-dvd")
WARM_UP_ROWS, WARM_UP_FEATURES = 200, 120
# A quick fit is repeated for this long, and its least time counts.
REPEATED_SECONDS = 0.5
EPOCHS, RECIPE = 5, RECIPES["light"]
DEEP = ("deep-source", "deep-dann", "deep-coral", "dan", "cdan", "mcc", "mdd")
SEVERAL_SOURCES = ("jcpot", "monge")
# skada numbers targets from -1 down.
TARGET = -9


def our_settings(components):
    return {
        "coral": {"reg": 1.0},
        "subspace-alignment": {"n_components": components},
        "tca": {"n_components": components},
        "importance-weighting": {"domain_C": 1.0},
        "kmm": {"weight_gamma": 1.0, "n_components": None},
        "kliep": {"weight_gamma": 1.0, "n_components": None},
        "ot-entropic": {"epsilon": 0.03},
        "ot-group-lasso": {"epsilon": 0.03, "eta": 0.1, "max_iter": 10},
        "linear-ot": {"reg": 1.0},
        "jdot": {},
        "dasvm": {"rho": 0.02},
        "jcpot": {"epsilon": 0.1},
        "monge": {},
        **{name: {"epochs": EPOCHS, "augmentation": False} for name in DEEP},
    }


class ScaledSVM(LinearSVC):
    """Centre the rows and scale them to a total variance of one, as we do a representation's."""

    def fit(self, X, y, sample_weight=None):
        self.mean_ = X.mean(axis=0)
        self.scale_ = X.var(axis=0).sum() ** -0.5
        return super().fit((X - self.mean_) * self.scale_, y, sample_weight)

    def decision_function(self, X):
        return super().decision_function((X - self.mean_) * self.scale_)


class Logits(networks.DeepNetwork):
    def forward(self, X, sample_weight=None):
        return super().forward(X).logits


class Adversary(torch.nn.Module):
    """Our second network, with the reversal of the gradient that skada expects within it."""

    def __init__(self, n_inputs, n_outputs):
        super().__init__()
        self.layers = networks.hidden_layer(n_inputs, RECIPE.head_units, n_outputs)

    def forward(self, features, sample_weight=None):
        logits = self.layers(reverse_gradient(features, 1.0))
        return logits[:, 0].sigmoid() if logits.shape[1] == 1 else logits.softmax(dim=1)


def their_shallow_model(name, problem, components):
    keeps_rows = name in ("importance-weighting", "kmm", "kliep", "dasvm")
    svm = (LinearSVC if keeps_rows else ScaledSVM)(
        C=1.0, loss="hinge", max_iter=2000, random_state=0
    )
    svm.set_fit_request(sample_weight=True)
    # Our costs are in units of their median, and our rho is a share of the rows.
    unit = np.median(euclidean_distances(problem.X_source, problem.X_target, squared=True))
    variance = to_dense(stack_rows(problem.X_source, problem.X_target)).var(axis=0).mean()
    n_source, n_target = problem.X_source.shape[0], problem.X_target.shape[0]
    return {
        # Shrinking halfway to the mean variance is our reg=1.
        "coral": lambda: skada.CORAL(svm, reg=0.5),
        "subspace-alignment": lambda: skada.SubspaceAlignment(svm, components, random_state=0),
        # Its mu is the inverse of ours, for an L whose norm is 2/n rather than 1.
        "tca": lambda: skada.TransferComponentAnalysis(svm, "linear", components, mu=n_target / 2),
        "importance-weighting": lambda: skada.DiscriminatorReweight(svm),
        "kmm": lambda: skada.KMMReweight(svm, gamma=1.0),
        "kliep": lambda: skada.KLIEPReweight(svm, gamma=1.0, random_state=0),
        "ot-entropic": lambda: skada.EntropicOTMapping(svm, reg_e=0.03 * unit),
        "ot-group-lasso": lambda: skada.ClassRegularizerOTMapping(
            svm, norm="l1l2", reg_e=0.03 * unit, reg_cl=0.1 * unit, max_iter=10
        ),
        "linear-ot": lambda: skada.LinearOTMapping(svm, reg=variance),
        # Its classifier solves a far larger problem in each round. Its alpha is the labels' share
        # of the cost, and one-hot labels lie twice as far apart as 0 and 1.
        "jdot": lambda: skada.JDOTRegressor(KernelRidge(1.0), alpha=2 / 3, n_iter_max=10),
        "dasvm": lambda: skada.DASVMClassifier(svm, k=math.ceil(0.02 * n_source)),
        "jcpot": lambda: skada.JCPOTLabelProp(svm, reg=0.1 * unit),
        "monge": lambda: skada.MultiLinearMongeAlignment(svm),
    }[name]


def their_deep_model(name, n_features):
    torch.manual_seed(0)
    width, deep = RECIPE.width, skada.deep
    bottleneck = partial(networks.linear_bottleneck, width=width)
    network = Logits(networks.perceptron(n_features), torch.ones(1, n_features), 2, bottleneck)
    make = {
        "deep-source": deep.SourceOnly,
        "deep-dann": partial(deep.DANN, domain_classifier=Adversary(width, 1)),
        "deep-coral": deep.DeepCoral,
        "dan": deep.DAN,
        "cdan": partial(deep.CDAN, domain_classifier=Adversary(2 * width, 1)),
        "mcc": partial(deep.MCC, T=MCC_TEMPERATURE),
        "mdd": partial(deep.MDD, reg=0.1, disc_classifier=Adversary(width, 2)),
    }[name]
    return make(
        network,
        layer_name="bottleneck",
        batch_size=RECIPE.batch_size,
        max_epochs=EPOCHS,
        train_split=None,
        verbose=0,
        optimizer=torch.optim.AdamW,
        optimizer__fused=True,
        lr=RECIPE.learning_rate,
    )


def components_for(problem):
    return min(100, problem.X_source.shape[1] // 2)


def ours(name, problem):
    """Return a function that fits a new model, and returns what labels rows with it."""
    method = resolve(Registry().method(name).factory)
    settings = our_settings(components_for(problem))[name]
    domains = {"source_domains": problem.source_domains} if name in SEVERAL_SOURCES else {}
    rows = problem.X_source, problem.y_source, problem.X_target
    return lambda: method(**settings).fit(*rows, **domains).predict


def theirs(name, problem):
    X = to_dense(stack_rows(problem.X_source, problem.X_target))
    if name in DEEP:
        X, make = X.astype(np.float32), partial(their_deep_model, name, X.shape[1])
    else:
        make = their_shallow_model(name, problem, components_for(problem))
    n_target = problem.X_target.shape[0]
    labels = np.r_[problem.y_source, np.full(n_target, np.nan if name == "jdot" else -1)]
    sources = 0 * problem.y_source if problem.source_domains is None else problem.source_domains
    domains = np.r_[sources + 1, np.full(n_target, TARGET)]

    def predict(model, rows):
        rows = to_dense(rows).astype(X.dtype)
        # skada's DASVM takes no domains here.
        told = {} if name == "dasvm" else {"sample_domain": np.full(len(rows), TARGET)}
        return model.predict(rows, **told)

    def fit():
        model = make()
        model.fit(X, labels, sample_domain=domains)
        return partial(predict, model)

    return fit


def warm_up(side, name, problem):
    """Pay for imports and compilation, on a corner of the problem."""
    rng = np.random.default_rng(0)
    sizes = problem.X_source.shape[0], problem.X_target.shape[0]
    few = problem.take(*(np.sort(rng.permutation(size)[:WARM_UP_ROWS]) for size in sizes))
    X_source, X_target = few.X_source[:, :WARM_UP_FEATURES], few.X_target[:, :WARM_UP_FEATURES]
    # On so few rows, skada's DASVM may be left with one class.
    with suppress(ValueError):
        side(name, replace(few, X_source=X_source, X_target=X_target, schema=None))()


def work(fit, task, pipe):
    """Send a fit's CPU seconds, and then its test error."""
    times = []
    while sum(times) < REPEATED_SECONDS:
        started = time.process_time()
        predict = fit()
        times.append(time.process_time() - started)
    pipe.send(min(times))
    pipe.send(float(np.mean((predict(task.X_test) > 0.5) != task.y_test)))


def measure(side, name, task, limit=None):
    """Return a fit's seconds and test error, or None for both if it reached the limit."""
    warm_up(side, name, task.problem)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=work, args=(side(name, task.problem), task, sender))
    process.start()
    sender.close()
    try:
        return (receiver.recv(), receiver.recv()) if receiver.poll(limit) else (None, None)
    except EOFError:
        # The fit raised, and its process has printed why.
        return math.nan, math.nan
    finally:
        process.kill()
        process.join()


def compare(name, limit):
    row = [name]
    for task in map(
        dabench.load_task, TASKS_OF_SEVERAL_SOURCES if name in SEVERAL_SOURCES else TASKS
    ):
        our_seconds, our_error = measure(ours, name, task)
        their_seconds, their_error = measure(theirs, name, task, limit)
        ratio = f"{'' if their_seconds else 'over '}{(their_seconds or limit) / our_seconds:.3g}"
        row += [our_seconds, ratio, our_error, their_error]
    print(*row, file=sys.stderr)
    return row


def compare_weights():
    """Show each side's errors, and where its weights move a source whose target lies at 1."""
    name, rows = "importance-weighting", []
    for task_name in Registry().dataset("amazon").tasks:
        task = dabench.load_task(task_name)
        rows.append([task_name, *(measure(side, name, task)[1] for side in (ours, theirs))])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    show("Test errors", ["task", "dabench", "skada"], rows)
    source, target = np.random.default_rng(0).normal([[0], [1]], size=(500, 2, 1)).swapaxes(0, 1)
    X, domains = np.vstack([source, target]), np.repeat([1, -2], 500)
    our_model = resolve(Registry().method(name).factory)().fit(source, np.arange(500) % 2, target)
    adapter = skada.DiscriminatorReweightAdapter().fit(X, sample_domain=domains)
    weights = our_model.weights_, adapter.compute_weights(X, sample_domain=domains)[:500]
    means = [np.average(source[:, 0], weights=each) for each in weights]
    show("The weighted source's mean", ["dabench", "skada"], [means])


def main():
    names = list(our_settings(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", help=f"default: {' '.join(names)}")
    parser.add_argument("--limit", type=float, default=30, help="seconds for each skada fit")
    parser.add_argument("--weights", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.methods) - set(names):
        parser.error(f"unknown methods: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with one_thread():
        if options.weights:
            return compare_weights()
        columns = ("our seconds", "times faster", "our error", "skada's")
        headers = [f"{size}: {column}" for size in ("small", "large") for column in columns]
        rows = [compare(name, options.limit) for name in options.methods or names]
        show("One fit, beside skada's", ["method", *headers], rows)


if __name__ == "__main__":
    main()
