"""What every method is asked, and what it answers."""

from abc import ABC, abstractmethod

import numpy as np

from ..config import Config
from ..geometry.rings import Rings
from ..runtime.interface import Runtime
from .fields import Fields
from .view import View


class Segmenter(ABC):
    """A method's steps from a view to rings, in the view's pixels. `config` may switch parts of the network off."""

    def __init__(self, config: Config, runtime: Runtime) -> None:
        self.config, self.steps = config, runtime.steps
        self.fields = Fields(self.steps, config.any_start)  # a method without a field network never asks it

    @abstractmethod
    def segment(self, view: View) -> Rings:
        """The object's outline."""

    @abstractmethod
    def follow_drag(self, view: View, rings: Rings, to: np.ndarray, pins: np.ndarray) -> Rings:
        """The outline as it should be, now that the annotator has dragged the first vertex of `rings`.

        `pins` is (P, 2): where earlier drags ended.
        """
