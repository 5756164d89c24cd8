"""Wall time and peak memory of the whole suite, with all its seeds and nothing stored.

Name methods to measure others. The ratio is to the first. Each time includes the baselines.
"""

import sys
from tempfile import TemporaryDirectory

from measure import DABENCH, cost_of, show

METHODS = ("svm", "forest", "dalc", "loo-self-training")


def cost(method, task):
    with TemporaryDirectory() as results:
        options = "--method", method, "--task", task, "--seed", "all", "--results", results
        return cost_of([*DABENCH, "run", *options])


if __name__ == "__main__":
    methods = sys.argv[1:] or METHODS
    # The first use compiles, once for an installation.
    cost(",".join(methods), "heart-cleveland-va")
    costs = [cost(method, "suite") for method in methods]
    rows = [
        [method, each.seconds, each.seconds / costs[0].seconds, each.peak_gb]
        for method, each in zip(methods, costs, strict=True)
    ]
    show("The suite", ["method", "seconds", f"× {methods[0]}", "peak GB"], rows)
