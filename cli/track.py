"""The `track` command."""

import contextlib
import itertools
import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from splitgcn.errors import InputError

from .options import AddCommand, above_zero, add_device, from_zero
from .prompts import add_prompt_options, given_polygons


def register(add: AddCommand) -> None:
    command = add_prompt_options(add_device(add(track)), "polygons as `segment` prints them; clicks correct them")
    command.add_argument("video", type=Path, help="a video, or a folder of frames")
    text = "the frame that the box, clicks or polygons are on (default: 0)"
    command.add_argument("--start", type=from_zero, default=0, metavar="N", help=text)
    text = "how many later frames to follow it through (default: all)"
    command.add_argument("--frames", type=above_zero(int), default=sys.maxsize - 1, metavar="N", help=text)
    command.add_argument("--overlay", type=Path, metavar="FILE", help="default: NAME.overlay.mp4, in this folder")
    command.add_argument("--weights", type=Path, metavar="DIR", help="default: the bundled weights")


def track(args: Namespace) -> None:
    """Follow one object through a video. Print its polygons as JSON, and draw them in a video."""
    from tqdm import tqdm

    from splitgcn.images import frame_of
    from splitgcn.inference.predictor import Predictor
    from splitgcn.overlay import overlay
    from splitgcn.video import read_video, writing_video

    outline, video = given_polygons(args), read_video(args.video, args.start)
    drawn = args.overlay or Path(f"{args.video.resolve().stem}.overlay.mp4")
    if drawn.exists() and drawn.samefile(args.video):
        raise InputError(f"the overlay would replace {args.video}")
    if (first := next(video.frames, None)) is None:
        raise InputError(f"{args.video} has no frame {args.start}")
    predictor = Predictor.load(args.weights, args.device)
    if not outline:
        outline = predictor.predict(first, args.box, args.positive, args.negative)
    elif args.positive or args.negative:
        outline = predictor.refine(first, outline, args.positive, args.negative)
    state, hidden = predictor.tracker.start(first, outline), 0

    frames = itertools.islice(itertools.chain([first], video.frames), args.frames + 1)
    with (
        writing_video(drawn, frame_of(first), video.rate) as draw,
        _printing_frames() as show,
        tqdm(frames, "Tracking", min(video.length, args.frames + 1), unit="frame") as bar,
    ):
        for index, image in enumerate(bar):
            if index:
                outline, state = predictor.tracker.step(image, state)
            name = {"file": video.names[index]} if video.names else {}
            show({"frame": args.start + index, **name, "parts": outline.to_json()})
            draw(overlay(image, outline))
            hidden += not outline.parts
    print(f"Frames: {index + 1}, with the object hidden on {hidden}. Overlay: {drawn}", file=sys.stderr)


@contextlib.contextmanager
def _printing_frames() -> Iterator[Callable[[dict], None]]:
    """One JSON object, a frame at a time. It is closed after an error too, so that what is done can be read."""
    separators = itertools.chain([""], itertools.repeat(","))
    print('{"frames": [', end="")
    try:
        yield lambda frame: print(next(separators), json.dumps(frame), sep="\n", end="")
    finally:
        print("\n]}")
