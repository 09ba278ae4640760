"""The sizes of an XR-2 model. One architecture serves every size."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from x2w_proto.contract import CameraSpec, Contract
from x2w_proto.errors import InputError

MERGE = 2
"""Each square of 2×2 patches becomes one token."""
MAX_OPENING_TOKENS = 8


class _Sizes(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    depth: PositiveInt
    width: PositiveInt
    heads: PositiveInt
    mlp_width: PositiveInt


class _GroupedSizes(_Sizes):
    kv_heads: PositiveInt
    head_width: PositiveInt

    @model_validator(mode="after")
    def _heads_form_groups(self) -> Self:
        if self.heads % self.kv_heads:
            raise ValueError(f"heads ({self.heads}) must be a multiple of kv_heads ({self.kv_heads})")
        return self


class VisionConfig(_Sizes):
    patch: PositiveInt = 16
    """Pixels on a patch's side."""
    position_grid: PositiveInt
    """Learned positions on a side of the square table that is stretched over each image."""
    deepstack_blocks: tuple[NonNegativeInt, ...]
    """The output of the i-th of these blocks is added to the image tokens after text layer i."""

    @model_validator(mode="after")
    def _is_buildable(self) -> Self:
        if self.width % (4 * self.heads):
            raise ValueError(f"width ({self.width}) must be a multiple of 4 × heads, for the two rotary axes")
        if any(block >= self.depth for block in self.deepstack_blocks):
            raise ValueError(f"deepstack_blocks must be below depth ({self.depth})")
        return self

    @property
    def token_side(self) -> int:
        """Pixels on the side of one image token."""
        return self.patch * MERGE

    def token_grid(self, camera: CameraSpec) -> tuple[int, int]:
        return camera.height // self.token_side, camera.width // self.token_side


class KeypointConfig(BaseModel):
    """In place of Qwen3-VL's vision tower."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    keypoints: PositiveInt
    """For each camera."""
    width: Annotated[int, Field(ge=2)]
    token_side: ClassVar[int] = 32
    """Pictures are sized as for the other tower."""

    def token_grid(self, camera: CameraSpec) -> tuple[int, int]:
        return 1, 1


class Vocabulary(BaseModel):
    """The number of tokens, and those that are not text."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    size: PositiveInt
    padding: NonNegativeInt
    opening: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1, max_length=MAX_OPENING_TOKENS)]
    """These precede each prompt."""
    vision_start: NonNegativeInt
    vision_end: NonNegativeInt

    @model_validator(mode="after")
    def _has_its_markers(self) -> Self:
        if max(self.padding, *self.opening, self.vision_start, self.vision_end) >= self.size:
            raise ValueError(f"every token must be below size ({self.size})")
        return self


BYTES = Vocabulary(size=260, padding=256, opening=(257,), vision_start=258, vision_end=259)
QWEN = Vocabulary(size=151_936, padding=151_643, opening=(151_644, 872, 198), vision_start=151_652, vision_end=151_653)
"""It opens with "<|im_start|>user" and a new line."""


class TextConfig(_GroupedSizes):
    vocabulary: Vocabulary = BYTES
    rope_theta: PositiveFloat
    rope_sections: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt]
    """How many rotary frequencies follow the sequence, an image's rows and its columns."""

    @model_validator(mode="after")
    def _sections_fill_a_head(self) -> Self:
        if 2 * sum(self.rope_sections) != self.head_width:
            raise ValueError(f"rope_sections must add up to half of head_width ({self.head_width})")
        return self


class ExpertConfig(_GroupedSizes):
    time_width: PositiveInt
    """Width of the embedding of flow time that adaLN reads."""


class ModelConfig(BaseModel):
    """The fields that have defaults are as in the XR-2 paper."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    vision: VisionConfig | KeypointConfig
    text: TextConfig
    expert: ExpertConfig
    exposed_layers: tuple[NonNegativeInt, ...]
    """For each expert block, how many text layers precede the states that it reads. 0 is the embeddings."""
    rows_per_token: PositiveInt = 1
    head: Literal["flow", "clean", "regression"] = "flow"
    """What the expert outputs: the flow's velocity, or the clean chunk. In a regression it is shown no noisy chunk."""
    noise_scale: PositiveFloat = 1.0
    """The noise's size at t = 0, in the actions' scales. A chunk's values are so redundant that unit noise barely
    hides it, and a small model then learns to denoise without looking."""
    euler_steps: PositiveInt = 5

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if len(self.exposed_layers) != self.expert.depth or max(self.exposed_layers) > self.text.depth:
            raise ValueError(
                f"exposed_layers must give one layer from 0 to {self.text.depth} "
                f"for each of the expert's {self.expert.depth} blocks"
            )
        if self.head == "regression" and self.euler_steps != 1:
            raise ValueError("a regression takes one step, so euler_steps must be 1")
        return self

    def require_fit(self, contract: Contract) -> None:
        """Refuse a contract whose images or chunks can't be cut into this model's tokens."""
        side = self.vision.token_side
        if not contract.cameras:
            raise InputError("XR-2 needs at least one camera, and there is none.")
        for camera in contract.cameras:
            if camera.width % side or camera.height % side:
                raise InputError(
                    f'the camera "{camera.name}" is set to {camera.width}×{camera.height}. '
                    f"Both sides must be multiples of {side}."
                )
        if contract.horizon % self.rows_per_token:
            raise InputError(
                f"the horizon ({contract.horizon}) must be a multiple of rows_per_token ({self.rows_per_token})."
            )


PRESETS: dict[str, ModelConfig] = {
    "xr2-small": ModelConfig(
        vision=VisionConfig(depth=2, width=128, heads=2, mlp_width=256, position_grid=8, deepstack_blocks=()),
        text=TextConfig(
            depth=2,
            width=128,
            heads=4,
            kv_heads=2,
            head_width=32,
            mlp_width=256,
            rope_theta=1000.0,
            rope_sections=(6, 5, 5),
        ),
        expert=ExpertConfig(depth=3, width=128, heads=4, kv_heads=2, head_width=32, mlp_width=256, time_width=32),
        exposed_layers=(0, 1, 2),
        rows_per_token=5,
        head="clean",
        noise_scale=10.0,
    ),
    "xr2-5b": ModelConfig(
        vision=VisionConfig(
            depth=24, width=1024, heads=16, mlp_width=4096, position_grid=48, deepstack_blocks=(5, 11, 17)
        ),
        text=TextConfig(
            depth=36,
            width=2560,
            heads=32,
            kv_heads=8,
            head_width=128,
            mlp_width=9728,
            rope_theta=5e6,
            rope_sections=(24, 20, 20),
            vocabulary=QWEN,
        ),
        expert=ExpertConfig(depth=18, width=1024, heads=8, kv_heads=4, head_width=128, mlp_width=4096, time_width=1024),
        exposed_layers=tuple(range(19, 37)),
    ),
}
PRESETS["xr2-keypoints"] = ModelConfig(
    vision=KeypointConfig(keypoints=24, width=24),
    text=PRESETS["xr2-small"].text.model_copy(update={"depth": 1}),
    expert=PRESETS["xr2-small"].expert,
    exposed_layers=(0, 0, 1),
    rows_per_token=10,
    head="regression",
    euler_steps=1,
)
