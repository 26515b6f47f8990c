"""Multi-head attention (Split-GCN, Eq. 6), shared by the prompt decoder and the separating network."""

from torch import Tensor, nn
from torch.nn import functional as F


class Attention(nn.Module):
    def __init__(self, width: int, inner: int, heads: int) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj = (nn.Linear(width, inner) for _ in range(3))
        self.o_proj = nn.Linear(inner, width)
        self.heads = heads

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Each input is (B, tokens, width)."""
        query, key, value = (
            x.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for x in (self.q_proj(query), self.k_proj(key), self.v_proj(value))
        )
        return self.o_proj(F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, width_in: int, inner: int, width_out: int) -> None:
        super().__init__()
        self.proj_in, self.proj_out = nn.Linear(width_in, inner), nn.Linear(inner, width_out)

    def forward(self, x: Tensor) -> Tensor:
        return self.proj_out(self.proj_in(x).relu())


class EncoderLayer(nn.Module):
    """Self-attention and a feed-forward layer, each after a normalisation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention, self.mlp = Attention(width, width, 4), FeedForward(width, 2 * width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm1(x)
        x = x + self.attention(normed, normed, normed)
        return x + self.mlp(self.norm2(x))
