"""Picks a few blocks of lines around the best evidence."""

from typing import NamedTuple

import numpy as np

from logkiln_core.explain.evidence import failures, is_readable
from logkiln_core.explain.peers import Scores
from logkiln_core.explain.wording import Cue, has, is_alarming
from logkiln_core.kernels.jit import Ints, Longs
from logkiln_core.templates.template import Ids

_WORTH_SHOWING = 0.07  # of the best score
_WIDEST_GAP = 6
_REPEAT = 0.3  # what is left to a line once another of its template is shown
_GROWTH = (1, 2, -1, 3, 4, -2, 5, 6, -3, 7, 8)  # the order in which a block takes in its neighbours
_FIRST_BLOCK, _LATER_BLOCKS = 5, 3
_SIGNATURE_LINES = 4
_TELLING = 0.4  # of the best score


class Excerpt(NamedTuple):
    records: Longs  # ascending
    signature: Longs  # those that tell this failure from others, the best first


def excerpt(scores: Scores, cues: Ints, templates: Ids, most: int) -> Excerpt:
    """Blocks run over readable lines, so that blank ones and rules take no room."""
    records = np.flatnonzero(is_readable(cues))
    if not len(records):
        return Excerpt(records, records)
    verdicts = np.flatnonzero(np.isin(records, failures(cues)))
    scores, cues, templates = scores[records], cues[records], templates[records]
    frames = has(cues, Cue.FRAME)
    dull = has(cues, Cue.ADVICE | Cue.CLOSING | Cue.PASSED) | (frames & np.roll(frames, 1) & np.roll(frames, 2))
    # A block stays within a stretch of one command's output.
    stretches = np.cumsum(has(cues, Cue.STEP) | (np.diff(records, prepend=0) > _WIDEST_GAP))
    chosen: set[int] = set()

    def add(anchor: int, shifts: tuple[int, ...]) -> None:
        for at in (anchor + shift for shift in shifts):
            fits = 0 <= at < len(records) and len(chosen) < most and stretches[at] == stretches[anchor]
            if fits and not dull[at:anchor].any() and not dull[anchor + 1 : at + 1].any():
                chosen.add(at)

    anchors: list[int] = []
    left = scores.copy()
    while len(chosen) < most and left.max() > _WORTH_SHOWING * scores.max():
        anchor = int(left.argmax())
        add(anchor, (0, *_GROWTH[: _LATER_BLOCKS if anchors else _FIRST_BLOCK]))
        if not anchors and len(verdicts):  # which command failed
            add(int(verdicts[min(int(np.searchsorted(verdicts, anchor)), len(verdicts) - 1)]), (0,))
        anchors.append(anchor)
        left[templates == templates[anchor]] *= _REPEAT
        left[list(chosen)] = 0
    for anchor in anchors[:2] or [len(records) - 1]:
        add(anchor, (0, *_GROWTH))

    shown = np.array(sorted(chosen))
    telling = shown[np.argsort(-scores[shown], kind="stable")][:_SIGNATURE_LINES]
    telling = telling[scores[telling] > _TELLING * scores.max()]
    if not (is_alarming(cues[shown]) | has(cues[shown], Cue.TROUBLE)).any():
        telling = telling[:0]  # nothing says that the build failed
    return Excerpt(records[shown], records[telling])
