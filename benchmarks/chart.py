"""Size against speed, as a picture."""

from collections.abc import Mapping
from pathlib import Path


def draw(points: Mapping[str, tuple[float, float]], title: str, path: Path) -> None:
    """`points` gives each command's MB/s and ratio."""
    from matplotlib import pyplot, rcParams  # only this option needs it

    rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(8, 4.5), layout="constrained")
    for name, (speed, ratio) in points.items():
        ours = name.startswith("pack")
        colour = "#c2410c" if ours else "#475569"
        axes.plot(speed, ratio, "o", color=colour, fillstyle="none" if "redacted" in name else "full")
        if "redacted" not in name:
            label = name.replace("pack", "logkiln")
            axes.annotate(label, (speed, ratio), (7, 4), textcoords="offset points", color=colour)
    axes.plot([], [], "o", color="#c2410c", fillstyle="none", label="logkiln with redaction")
    axes.set(xscale="log", xlabel="MB/s, whole process", ylabel="Raw size over stored size", title=title)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.15)
    axes.set_ylim(bottom=0)
    axes.legend(loc="lower left", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
