import tracemalloc

import numpy as np
import pytest

from patchlens.core.data.loading import load_dataset
from patchlens.core.data.streaming import stream
from patchlens.core.prepare.box import Box
from patchlens.core.progress import listening
from tests.core.data.files import pixels_of, put


def gathered(batches):
    names, images, skipped, _ = zip(*batches, strict=True)
    return list(sum(names, ())), np.concatenate(images), [each.name for each in sum(skipped, ())]


def test_the_stream_gives_the_pixels_of_the_loader_without_asking_for_labels(tmp_path):
    names = [f"0000{track}_{frame}.png" for track in "12" for frame in "12"]
    (put(tmp_path, *names) / "boxes.csv").write_text(f"file,x,y,w,h,angle\n{names[0]},1,1,4,5,20")
    found, images, _ = gathered(stream(tmp_path, (5, 5)))
    assert found == names
    assert np.array_equal(images, load_dataset(tmp_path, (5, 5), labels_from="none").images)


def test_locate_crops_as_boxes_do(tmp_path):
    box = Box(1, 1, 4, 5, -12)

    def locate(name, original):
        assert np.allclose(original * 255, pixels_of(name))
        return box

    _, images, _ = gathered(stream([put(tmp_path, "1.png")], (6, 6), locate))
    assert np.array_equal(images, load_dataset(tmp_path, (6, 6), boxes={"1.png": box}).images)


def test_one_bad_source_does_not_stop_the_others(tmp_path, monkeypatch):
    monkeypatch.chdir(put(tmp_path, "a/1.png", "b/1.png"))
    (tmp_path / "a/bad.png").touch()
    names, _, skipped = gathered(stream(["a", "gone", "b/1.png"], (4, 4)))
    assert (names, skipped) == (["a/1.png", "b/1.png"], ["a/bad.png", "gone"])


def test_memory_does_not_grow_with_the_pictures(tmp_path):
    np.save(tmp_path / "many.npy", pixels_of("many", (400, 5, 5)))
    tracemalloc.start()
    count = sum(len(batch.images) for batch in stream(tmp_path, (256, 256)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 400
    assert peak < count * 256 * 256 * 4 / 5


@pytest.mark.parametrize("stage", ["Listing files", "Reading the table", "Reading pictures"])
def test_cancelling_is_not_mistaken_for_damage(tmp_path, stage):
    (put(tmp_path, "1.png") / "labels.csv").write_text("file,label\n1.png,a")

    def cancel(progress):
        seen.add(progress and progress.stage)
        if stage in seen:
            raise InterruptedError

    seen = set()
    with listening(cancel), pytest.raises(InterruptedError):
        load_dataset(tmp_path)
