"""Our encoder and decoder against the checkpoint's reference implementation."""

import cv2
import pytest
import torch
from drawings import split_scene
from safetensors.torch import load_file

from splitgcn.config import Config
from splitgcn.network.decoder import PromptDecoder, Prompts
from splitgcn.network.encoder import BASE_PLUS, TINY
from splitgcn.runtime.pretrained import checkpoint
from splitgcn.runtime.torch_weights import load_encoder
from splitgcn.training.teacher import TEACHER


@pytest.mark.parametrize(("config", "trunk"), [(Config(), TINY), (TEACHER, BASE_PLUS)])
@torch.no_grad()
def test_encoder_and_decoder_compute_what_sam_does(config, trunk):
    from transformers import Sam2Model

    size = 448  # at this size Hiera's own windows fit, so nothing is stretched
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
    features, clicks = load_encoder(config, {}, trunk)(torch.tensor(pixels[None])), [[[0.3, 0.5, 1], [0.47, 0.5, -1]]]
    ours = decoder(
        features, Prompts(box, torch.ones(1, 2), torch.tensor(clicks), torch.zeros(1, 1, 112, 112), torch.zeros(1, 2))
    )
    torch.testing.assert_close(ours.logits, theirs.pred_masks[0], atol=0.01, rtol=0.001)
