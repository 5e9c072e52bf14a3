#!/usr/bin/env python3
"""What rescoring, confidence and repair add to the time from audio to lattice, on one core."""

import argparse
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from asr import Recognizer
from asr.corpora import load_corpus
from asr.models import DEFAULT_MODEL
from asr.recognizer import Request
from asr.second_pass import SecondPass
from asr.settings import Settings
from asr.threads import Workers, torch_on_one_core


@dataclass(frozen=True)
class Timed(SecondPass):
    """Runs each piece without repair and with it."""

    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def run(self, *arguments: Any) -> Any:
        for name, repairs in (("rescoring and confidence", None), ("with repair", self.repairs)):
            started = time.process_time()
            result = SecondPass(self.calibration, self.calibrated, repairs).run(*arguments)
            self.seconds[name] += time.process_time() - started
        return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--stride", type=int, default=10, help="take one utterance in so many")
    given = parser.parse_args()
    loaded = Recognizer.from_settings(Settings(given.model, repair=True), threads=1)
    utterances, timed = (
        load_corpus(given.corpus)[:: given.stride],
        Timed(**vars(loaded.second_pass)),
    )
    recognizer = replace(loaded, second_pass=timed)
    with torch_on_one_core():
        for some in (utterances[:15], utterances):  # the first round loads what is loaded once
            timed.seconds.clear()
            started = time.process_time()
            list(recognizer.run((Request(u.stream, u.speaker) for u in some), Workers(), Workers()))
    first = time.process_time() - started - sum(timed.seconds.values())
    print(f"First pass: {sum(own.duration for own in utterances) / first:.1f}x real time")
    for name, seconds in timed.seconds.items():
        print(f"{name}: +{seconds / first:.1%}")


if __name__ == "__main__":
    main()
