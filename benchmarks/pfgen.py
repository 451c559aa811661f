"""CPU seconds and memory to score a published pfgen run, beside plain Python.

    python benchmarks/pfgen.py

It scores Qwen2.5-0.5B's 5,000 answers, with every table and baseline, from the public data that
the tests use. Plain Python takes minutes.
"""

import resource
import sys
import tempfile
import time
from math import fsum
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import pfgen_data
import plain_pfgen
from evalmake.scorers.pfgen.scores import score_answers
from evalmake.tasks.pfgen.references import read_reference, reference_files


def vectorised(answers, reference):
    return [scores.average for scores in score_answers(answers, reference)]


def measure(name, averages, folder):
    answers, start = pfgen_data.published_answers(folder), time.process_time()
    files = reference_files(folder / "references")
    scores = [
        s for asked, own in answers.items() for s in averages(own, read_reference(files[asked]))
    ]
    seconds = time.process_time() - start
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    mean = fsum(scores) / len(scores)
    print(f"{name}: score {mean:.4f}, {seconds:.1f} CPU s, {peak_mb:.0f} MB at most so far")
    return scores, seconds


def main():
    with tempfile.TemporaryDirectory() as temporary:
        folder = pfgen_data.unpack(Path(temporary))
        ours, our_s = measure("evalmake", vectorised, folder)
        theirs, their_s = measure("plain Python", plain_pfgen.averages, folder)
    equal = sum(a == b for a, b in zip(ours, theirs, strict=True))
    print(f"CPU ratio {our_s / their_s:.3f}; {equal:,} of {len(ours):,} scores are equal")


if __name__ == "__main__":
    main()
