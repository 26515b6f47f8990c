"""The table of methods. All that differs between them is named here, so no other code asks which one it has."""

import pkgutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .config import TRACK_CROP, Config

WEIGHTS = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class Method:
    """Code is named as `module:name` and found by `resolve`, so that reading this table imports no PyTorch."""

    preset: Config
    segmenter: str  # its steps from a view to rings
    network: str  # its PyTorch definition
    stages: dict[str, str]  # of `train`, in order
    crops: str = "training.datasets.crops:GeneralCrops"  # what `train` and `prepare` show it
    ablations: dict[str, dict[str, Any]] = field(default_factory=dict)  # `evaluate --without`: changes to the config

    interactor: str = "splitgcn"  # the method that `--method` and CVAT take it for
    takes_extremes: bool = False  # whether it starts from four extreme points, and not from a box
    bundled: Path | None = None  # the folder of the weights that come with it
    graphs: tuple[str, ...] = ()  # its ONNX graphs. A method without any needs PyTorch
    has_field: bool = True  # whether it is built on SAM's encoder and the field network, as `finetune` needs


FIELD_GRAPHS = ("encode-256", "encode-448", "predict_field-256", "predict_field-448")
TRACK_GRAPHS = tuple(f"{step}-{TRACK_CROP}" for step in ("encode", "predict_field", "remember", "recall"))
WITHOUT_MOTION: dict[str, dict[str, Any]] = {"motion": {"motion": False}}
GRAPH_ABLATIONS: dict[str, dict[str, Any]] = {"graph": {"rounds": 0, "strips": False}, "separator": {"separate": False}}

METHODS = {
    "splitgcn": Method(
        preset=Config(),
        segmenter="inference.splitgcn:SplitGcnSegmenter",
        network="network.splitgcn:SplitGCN",
        stages={
            "field": "training.stages:field_stage",
            "graph": "training.stages:graph_stage",
            "strips": "training.strips:strips_stage",
        },
        ablations=GRAPH_ABLATIONS | WITHOUT_MOTION,
        bundled=WEIGHTS,
        graphs=(*FIELD_GRAPHS, "move", "separate", "read_strips", *TRACK_GRAPHS),
    ),
    "delse": Method(
        preset=Config(method="delse", rounds=5),
        segmenter="inference.delse:DelseSegmenter",
        network="network.delse:Delse",
        stages={"field": "training.stages:delse_stage"},
        ablations={"evolution": {"rounds": 0}, "modulation": {"curvature": False}, **WITHOUT_MOTION},
        interactor="delse",
        takes_extremes=True,
        bundled=WEIGHTS / "delse",
        graphs=(*FIELD_GRAPHS, "heads", "evolve"),
    ),
    "paper": Method(
        preset=Config(
            method="paper",
            encoder="timm/resnet50.a1_in1k",
            encoder_revision="767268603ca0cb0bfe326fa87277f19c419566ef",
            small_crop=224,
            large_crop=224,
            graph_width=128,
            separator_layers=6,
        ),
        segmenter="inference.paper:PaperSegmenter",
        network="network.paper:PaperNetwork",
        stages={"paper": "training.paper:paper_stage"},
        crops="training.datasets.crops:PaperCrops",
        ablations=GRAPH_ABLATIONS | WITHOUT_MOTION,
        has_field=False,
    ),
}
BUNDLED = {name: method.bundled for name, method in METHODS.items() if method.bundled}


def can_track(config: Config) -> bool:
    """The field must have learned to fit an outline, which the memory gives it."""
    return config.any_start and TRACK_GRAPHS[-1] in METHODS[config.method].graphs


def resolve(name: str) -> Any:
    """The class or function that a `Method` names."""
    return pkgutil.resolve_name(f"{__package__}.{name}")
