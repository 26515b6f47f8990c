import struct
import zlib

import cv2
import numpy as np
import pytest
from drawings import encoded, split_scene
from PIL import Image

from splitgcn import InputError, LimitError, read_image
from splitgcn.errors import ImageError
from splitgcn.images import decode_image

COLOUR = Image.fromarray(split_scene()[0]).quantize(200).convert("RGB")
GRAY = np.arange(256, dtype=np.uint8).reshape(8, 32).repeat(4, axis=0)


def decode(data):
    return decode_image(data, upright=False)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("RGB", kind) for kind in ("PNG", "TIFF", "BMP", "WEBP")]
    + [("RGBA", kind) for kind in ("PNG", "TIFF", "BMP", "WEBP")]
    + [("P", "PNG"), ("P", "TIFF"), ("P", "BMP"), ("CMYK", "TIFF")],
)
def test_colour_modes_give_the_same_pixels(mode, kind):
    image = COLOUR.quantize(256) if mode == "P" else COLOUR.convert(mode)
    np.testing.assert_array_equal(decode(encoded(image, kind, lossless=True)), COLOUR)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpegs_give_nearly_the_same_pixels(mode, progressive):
    data = encoded(COLOUR.convert(mode), "JPEG", quality=98, subsampling=0, progressive=progressive)
    assert np.abs(decode(data) - np.array(COLOUR, int)).mean() < 1.5


@pytest.mark.parametrize(
    ("image", "kind"),
    [
        (Image.fromarray(GRAY), "PNG"),
        (Image.fromarray(GRAY).convert("LA"), "PNG"),
        (Image.fromarray(GRAY).convert("LA"), "TIFF"),
        (Image.fromarray(GRAY * np.uint16(16)), "PNG"),  # 12 bits in 16
        (Image.fromarray(GRAY * np.uint16(257)), "PNG"),
        (Image.fromarray(GRAY * np.uint16(20) + 30000), "TIFF"),
        (Image.fromarray((GRAY * np.uint16(257)).astype(">u2")), "TIFF"),
        (Image.fromarray(GRAY * np.int32(1000) - 70000), "TIFF"),
        (Image.fromarray(GRAY / np.float32(255)), "TIFF"),
        (Image.fromarray(np.where(GRAY, GRAY * np.float32(1e-6), np.nan).astype(np.float32)), "TIFF"),
    ],
)
def test_gray_of_any_depth_gives_the_same_pixels(image, kind):
    np.testing.assert_allclose(decode(encoded(image, kind)), np.dstack([GRAY] * 3), atol=1)


@pytest.mark.parametrize("white", [4095, 65535])
@pytest.mark.parametrize("kind", [".png", ".tiff"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_a_deep_copy_of_a_picture_keeps_its_contrast(mode, kind, white):
    deep = np.round(np.array(COLOUR.convert(mode)) * (white / 255)).astype(np.uint16)
    _, data = cv2.imencode(kind, deep if mode == "L" else deep[..., [2, 1, 0, 3][: len(mode)]])
    np.testing.assert_array_equal(decode(data.tobytes()), COLOUR.convert(mode).convert("RGB"))


@pytest.mark.parametrize("value", [np.nan, 7.0])
def test_a_flat_deep_picture_is_black(value):
    assert not decode(encoded(np.full((4, 4), value, np.float32), "TIFF")).any()


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP"])
def test_one_bit(kind):
    np.testing.assert_array_equal(decode(encoded(Image.fromarray(GRAY > 99), kind))[..., 1], 255 * (GRAY > 99))


def test_a_jpeg_cut_short_keeps_what_arrived():
    data = encoded(COLOUR, "JPEG")
    np.testing.assert_array_equal(decode(data[:-60])[:120], decode(data)[:120])


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_a_file_is_turned_upright_once(tmp_path, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "photo").write_bytes(encoded(COLOUR.rotate(90, expand=True), kind, exif=exif, lossless=True))
    np.testing.assert_array_equal(read_image(tmp_path / "photo"), COLOUR)


def test_a_frame_from_cvat_is_not_turned_again():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert decode(encoded(COLOUR, "JPEG", exif=exif)).shape == (160, 240, 3)


@pytest.mark.parametrize("side", [12_500, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    data = encoded(COLOUR)
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(LimitError, match="150 megapixels"):
        decode(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "WEBP"])
def test_damaged_files_decode_or_are_refused(kind):
    rng, whole = np.random.default_rng(0), encoded(COLOUR.resize((24, 16)), kind)
    with pytest.raises(ImageError):
        decode(whole[:7])
    for _ in range(60):
        data = bytearray(whole[: rng.integers(len(whole) // 2, len(whole) + 1)])
        data[rng.integers(min(len(data), 150))] = rng.integers(256)
        try:
            pixels = decode(bytes(data))
        except InputError:
            continue
        assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)


def test_errors_name_the_file(tmp_path):
    with pytest.raises(InputError, match=r"nowhere\.png: No such file"):
        read_image(tmp_path / "nowhere.png")
