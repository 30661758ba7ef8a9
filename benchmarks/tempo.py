"""The tempos by which search filters, against librosa's for each whole track.

    python -m benchmarks.tempo MUSIC_FOLDER [--tracks N]

Neither is the truth, so it reports their agreement and sets no target.
"""

import argparse
from collections import Counter
from pathlib import Path

import librosa
import numpy as np

from benchmarks._installation import earmark, fresh_home, set_up_django

TOLERANCE = 0.04
RATIOS = {
    "the same": (1,),
    "half or double": (1 / 2, 2),
    "a ratio with a three in it": (1 / 3, 2 / 3, 3 / 4, 4 / 3, 3 / 2, 3),
}


def relation(ours: float, theirs: float) -> str:
    for name, ratios in RATIOS.items():
        if any(abs(ours / theirs / ratio - 1) <= TOLERANCE for ratio in ratios):
            return name
    return "unrelated" if ours else "no steady beat"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("music", type=Path, metavar="MUSIC_FOLDER")
    parser.add_argument("--tracks", type=int, default=100, help="A seeded draw of this many.")
    arguments = parser.parse_args()
    files = sorted(p for p in arguments.music.rglob("*") if p.suffix in (".ogg", ".mp3", ".flac"))
    drawn = np.random.default_rng(0).permutation(len(files))[: arguments.tracks]
    with fresh_home() as home:
        (folder := home / "music").mkdir()
        for at in drawn:
            (folder / f"{at}{files[at].suffix}").symlink_to(files[at].resolve())
        earmark("ingest", folder, "-c", "music", "--keep-audio")
        set_up_django()
        from annotation.models import Track

        Track.objects.update(tempo=None)  # A file's own BPM tag would stand in for the estimate.
        earmark("search", "-c", "music", "", "--min-tempo", 1)
        counts = Counter[str]()
        for path, tempo in Track.objects.values_list("path", "tempo"):
            samples, rate = librosa.load(folder / path)
            counts[relation(tempo or 0, librosa.feature.tempo(y=samples, sr=rate)[0])] += 1
    for name, count in counts.most_common():
        print(f"{count:4} {name}")


if __name__ == "__main__":
    main()
