import io
import struct
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest
from drawings import encoded, split_scene
from PIL import Image

from splitgcn import InputError, LimitError, read_image
from splitgcn.bit_depth import eight_bit
from splitgcn.errors import ImageError
from splitgcn.images import decode_image, read_header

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


def opencv_file(kind, values):
    lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if kind == ".jp2" else []
    if kind == ".tiff":
        lossless = [cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_LZW]
    return cv2.imencode(kind, values if values.ndim == 2 else values[..., ::-1], lossless)[1].tobytes()


@pytest.mark.parametrize(
    ("kind", "dtype", "white"),
    [(kind, np.uint16, 1023) for kind in (".png", ".tiff", ".ppm", ".jp2")]
    + [(".tiff", np.float32, 1), (".tiff", np.float64, 1), (".jp2", np.uint8, 255)],
)
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_ten_bits_and_floats_give_the_clean_picture(kind, dtype, white, mode):
    deep = np.array(COLOUR.convert(mode)) * (white / 255)
    data = opencv_file(
        ".pgm" if (kind, mode) == (".ppm", "L") else kind, (deep.round() if white > 1 else deep).astype(dtype)
    )
    np.testing.assert_array_equal(decode(data), COLOUR.convert(mode).convert("RGB"))


@pytest.mark.parametrize(
    ("dtype", "scale", "strays"),
    [
        (np.float32, 0.37, [-9999] * 5),
        (np.float32, 0.37, [-3.4e38] * 9000),
        (np.float64, 0.37, [-9999, np.nan, np.inf, 1e30]),
        (np.uint16, 4, [65535]),
        (np.uint16, 4, [65535, 41000, 30000]),
    ],
)
def test_no_data_and_hot_pixels_leave_the_others_as_they_were(dtype, scale, strays):
    clean = (np.array(COLOUR.convert("L")) * float(scale)).astype(dtype)
    spoilt = clean.copy()
    spoilt.flat[: len(strays)] = strays
    found, wanted = (decode(opencv_file(".tiff", values))[..., 0].ravel()[len(strays) :] for values in (spoilt, clean))
    np.testing.assert_array_equal(found, wanted)
    assert len(np.unique(found)) > 30


def test_a_small_bright_object_is_not_taken_for_hot_pixels():
    spot = cv2.GaussianBlur(cv2.circle(np.zeros((400, 400), np.float32), (200, 200), 8, 3000, -1), (0, 0), 2)
    picture = (spot + np.random.default_rng(0).normal(100, 3, spot.shape)).astype(np.uint16)
    np.testing.assert_allclose(decode(opencv_file(".png", picture))[..., 0], picture * (255 / 4095), atol=1)


@pytest.mark.parametrize(("kind", "dtype"), [(".jp2", np.uint8), (".png", np.uint16), (".tiff", np.float64)])
def test_a_file_that_would_come_out_black_when_cut_short_is_refused(kind, dtype):
    data = opencv_file(kind, np.array(COLOUR).astype(dtype))
    with pytest.raises(ImageError, match="cut short"):
        decode(data[: len(data) // 2])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["TIFF", "PNG"])
def test_no_orientation_turns_a_frame_from_cvat(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(COLOUR, kind, exif=exif)
    np.testing.assert_array_equal(decode(data), COLOUR)
    assert decode_image(data, upright=True).shape[:2] == read_header(io.BytesIO(data)).upright_size


def test_a_deep_picture_needs_little_more_memory_than_its_own():
    values = np.zeros((4000, 3000, 3), np.uint16)
    tracemalloc.start()
    eight_bit(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes
