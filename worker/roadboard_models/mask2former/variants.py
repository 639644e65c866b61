"""What RbA and Mask2Anomaly change in Mask2Former."""

from typing import Any

from torch import Tensor, nn


def keep_coarsest_scale(core: Any) -> None:
    """RbA attends only to the encoder's last stage. transformers builds three scales, coarsest first."""
    pixels, queries = core.model.pixel_level_module.decoder, core.model.transformer_module
    pixels.level_embed = nn.Parameter(pixels.level_embed.detach()[:1].clone())
    queries.level_embed = nn.Embedding(1, core.config.hidden_dim)
    for module in (pixels, queries):
        del module.input_projections[1:]
    for module in (pixels, queries, queries.decoder):
        module.num_feature_levels = 1
    for layer in pixels.encoder.layers:
        old = layer.self_attn
        layer.self_attn = type(old)(old.d_model, old.n_heads, n_levels=1, n_points=old.n_points)
        core._init_weights(layer.self_attn)


def add_background_attention(core: Any) -> None:
    for layer in core.model.transformer_module.decoder.layers:
        layer.cross_attn = _GlobalAttention(layer.cross_attn)


class _GlobalAttention(nn.MultiheadAttention):
    """Mask2Anomaly's: a query attends inside its mask, and with other weights outside it.

    The second part starts at zero, so that a trained Mask2Former loses nothing when it gains it.
    """

    def __init__(self, foreground: nn.MultiheadAttention) -> None:
        sizes = foreground.embed_dim, foreground.num_heads, foreground.dropout
        super().__init__(*sizes)
        self.load_state_dict(foreground.state_dict())
        self.background = nn.MultiheadAttention(*sizes)
        nn.init.zeros_(self.background.out_proj.weight)

    def forward(self, *inputs: Any, **named: Any) -> tuple[Tensor, None]:
        outside = named["attn_mask"]
        # Where a mask is empty or covers everything, both parts see the whole frame.
        inside = ~outside & outside.any(-1, keepdim=True)
        foreground, _ = super().forward(*inputs, **named)
        background, _ = self.background(*inputs, **named | {"attn_mask": inside})
        return foreground + background, None
