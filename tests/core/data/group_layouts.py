"""Sets of objects that were each pictured several times. The labels are arbitrary."""

import io

import numpy as np
from PIL import Image, ImageEnhance
from scipy.ndimage import gaussian_filter

SIDE = 24


def texture(rng, width=1.0, shape=(SIDE, SIDE)):
    values = gaussian_filter(rng.normal(size=shape), width)
    return values / values.std()


def grey(values):
    return Image.fromarray(np.clip(110 + 35 * values, 0, 255).astype(np.uint8))


def recompressed(image):
    image.save(stream := io.BytesIO(), "JPEG", quality=40)
    return Image.open(stream)


COPIES = {
    "orig": lambda image: image,
    "flip": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "bright": lambda image: ImageEnhance.Brightness(image).enhance(1.25),
    "rot90": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "jpeg": recompressed,
}


def copied(rng, look, shot):
    return list(COPIES.values())[shot](grey(look))


def retaken(rng, look, shot):
    return grey(look + 0.5 * texture(rng))


def faintly_alike(rng, look, shot):
    """Too unlike for any one pair to tell, so only the names can tie them."""
    return grey(look + 1.6 * texture(rng))


def by_camera(rng, look, shot):
    """Each camera's own background is stronger than the object."""
    return grey(0.7 * look + texture(np.random.default_rng(shot + 1), 1.5) + 0.2 * texture(rng))


def panned(rng, look, shot):
    move = 1, 0, shot / 4, 0, 1, 0
    return grey(look + 0.1 * texture(rng)).transform(
        (SIDE, SIDE), Image.Transform.AFFINE, move, Image.Resampling.BILINEAR, fillcolor=110
    )


def write_layout(folder, pattern, picture, objects=40, shots=4):
    """Write the set, and give each picture's object by name."""
    rng, truth = np.random.default_rng(0), {}
    for number in range(objects):
        look = texture(rng)
        for shot in range(shots):
            name = pattern.format(
                label="ab"[number % 2],
                id=number,
                restarting=number // 2,
                shot=shot,
                how=list(COPIES)[shot % len(COPIES)],
                count=number * shots + shot,
                hash=rng.bytes(8).hex(),
                word="".join(np.random.default_rng(number).choice(list("bdfghklmnrst"), 6)),
                # Half of the objects are on both sides.
                side="test"
                if number >= objects * 3 / 4 or (number % 4 < 2 and not shot)
                else "train",
            )
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            picture(rng, look, shot).save(folder / name)
            truth[name] = number
    return truth
