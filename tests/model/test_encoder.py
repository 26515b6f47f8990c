"""Our encoder and decoder against the checkpoint's reference implementation, and each back end against ours."""

import cv2
import numpy as np
import pytest
import torch
from drawings import SPLIT_BOX, split_scene
from safetensors.torch import load_file

from splitgcn import Predictor
from splitgcn.config import Config
from splitgcn.evaluation.metrics import iou
from splitgcn.inference.splitgcn import SplitGcnTracer
from splitgcn.network.adapter import Adapter
from splitgcn.network.checkpoint import load_weights
from splitgcn.network.decoder import PromptDecoder
from splitgcn.runtime.backends import torch_encoder
from splitgcn.runtime.pretrained import checkpoint

CPU = torch.device("cpu")


@torch.no_grad()
def test_encoder_and_decoder_compute_what_sam_does():
    from transformers import Sam2Model

    size, config = 448, Config()  # at this size Hiera's own windows fit, so nothing is stretched
    sam = Sam2Model.from_pretrained(config.encoder, revision=config.encoder_revision).eval()
    sam.backbone_feature_sizes = [[size // stride] * 2 for stride in (4, 8, 16)]
    sam.prompt_encoder.input_image_size, sam.prompt_encoder.image_embedding_size = size, (size // 16,) * 2
    sam.mask_decoder.dynamic_multimask_via_stability = False
    pixels, box = cv2.resize(split_scene()[0], (size, size)), torch.tensor([[[0.15, 0.2], [0.85, 0.8]]])
    normalised = torch.tensor((pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).float()
    theirs = sam(
        normalised.permute(2, 0, 1)[None],
        input_boxes=box.reshape(1, 1, 4) * size - 0.5,
        input_points=torch.tensor([[[[0.3, 0.5], [0.47, 0.5]]]]) * size - 0.5,
        input_labels=torch.tensor([[[1, 0]]]),
        multimask_output=False,
    )

    decoder = PromptDecoder()
    decoder.load_sam(load_file(checkpoint(config)))
    features = torch_encoder(config, Adapter(), CPU)(pixels)
    ours = decoder(features, box, torch.tensor([[[0.3, 0.5, 1], [0.47, 0.5, -1]]]), None)
    torch.testing.assert_close(ours.logits, theirs.pred_masks[0], atol=0.01, rtol=0.001)


@pytest.mark.parametrize("scale", [1, 3])
@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
)
def test_each_back_end_gives_pytorchs_answer(device, scale):
    image = cv2.resize(split_scene()[0], None, fx=scale, fy=scale)
    prompt = np.multiply(SPLIT_BOX, scale), [(70 * scale, 80 * scale)], [(112 * scale, 80 * scale)]
    network = load_weights()
    encode = torch_encoder(network.config, network.adapter, CPU)
    reference = Predictor(SplitGcnTracer(network, encode, network.field)).predict(image, *prompt)
    outline = Predictor.load(device=device).predict(image, *prompt)
    assert len(outline.parts) == len(reference.parts)
    assert iou(outline.mask(image.shape), reference.mask(image.shape)) > 0.985
