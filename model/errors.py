"""The errors that a caller can act on."""


class InputError(ValueError):
    """A picture, prompt, data set or weights folder that cannot be used. The message says why."""


class LimitError(InputError):
    """An input past one of the stated limits."""


class ImageError(InputError):
    """Bytes that are not a picture that can be read."""


class DeviceError(RuntimeError):
    """A GPU that cannot run the network."""


class IncompleteError(InputError):
    """A prompt that is well formed, but lacks the box or the extreme points that these weights need."""
