"""Fine-tune the default text encoder, with none of its layers trained and with two."""

from tempfile import TemporaryDirectory

from measure import show

import dabench

FINE_TUNING_ROWS = 256


def fine_tune():
    whole = dabench.load_task("crisis-sandy-queensland", features="raw")
    n = FINE_TUNING_ROWS
    task = dabench.Task(
        X_source=whole.X_source[:n],
        y_source=whole.y_source[:n],
        X_target=whole.X_test[:n],
        y_test=whole.y_test[:n],
        inputs="text",
    )
    rows = []
    for layers in (0, 2):
        with TemporaryDirectory() as results:
            params = {"trained_layers": layers}
            (run,) = dabench.run("deep-source", task, params=params, results=results)
        rows.append([layers, run.params["checkpoint"], 1 - run.target_error, run.timings["cpu"]])
    show("Fine-tuning", ["trained layers", "epoch", "accuracy", "CPU seconds"], rows)


if __name__ == "__main__":
    fine_tune()
