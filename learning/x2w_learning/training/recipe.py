"""Everything that decides a training run, apart from its data. Nothing here imports torch."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from x2w_policy_server.config import PRESETS, ModelConfig
from x2w_proto.contract import CameraSpec
from x2w_proto.errors import InputError
from x2w_proto.validation import describe

Share = Annotated[float, Field(ge=0, le=1)]
Sampler = Literal["hg-dagger", "all-data", "sirius"]

EXECUTION_FIELDS = frozenset(
    {"device", "threads", "compile", "micro_batch_size", "activation_checkpointing", "save_every_s"}
    | {"cache", "cache_gb", "loader_threads", "validate_every", "validation_batches"}
)
"""These change at most the rounding, so a run may resume with other values."""
FULL_SIZE_DEFAULTS = {
    "backbone": "Qwen/Qwen3-VL-4B-Instruct",
    "max_pixels": 384 * 224,
    "learning_rate": 5e-5,  # a small model's would erase what the backbone knows
    "activation_checkpointing": True,
    "micro_batch_size": 8,
    "loader_threads": 4,
    "save_every_s": 1800.0,
}
LENGTH_FIELDS = frozenset({"steps", "epochs"})


def overridden(fields: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """`given` wins where it is not None. Its length, in steps or in epochs, replaces either."""
    given = {name: value for name, value in given.items() if value is not None}
    replaced = LENGTH_FIELDS if LENGTH_FIELDS & given.keys() else ()
    return {name: value for name, value in fields.items() if name not in replaced} | given


class Recipe(BaseModel):
    """The defaults suit `xr2-small` and about a thousand episodes."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: ModelConfig = PRESETS["xr2-small"]
    """A preset's name stands for its configuration."""
    backbone: str = ""
    """Qwen3-VL to start from, as a folder or a hub id. Without one, the backbone starts from random weights."""
    start_from: str = ""
    """A checkpoint to continue from. It keeps its own `model`, `backbone`, `cameras` and `absolute_actions`."""
    cameras: tuple[CameraSpec, ...] = ()
    """Image sizes for some of the dataset's cameras. The others are fitted into `max_pixels`."""
    max_pixels: PositiveInt = 128 * 96
    absolute_actions: tuple[str, ...] = ("gripper",)
    """Positions whose names hold one of these words are not measured from the state, so that they can't drift."""

    sampler: Sampler = "hg-dagger"
    balance: bool = False
    """Weigh the demonstrations as if there were as many of them as episodes with corrections."""
    lead_in_rows: NonNegativeInt = 0
    """Under HG-DAgger, chunks also start up to this many rows before a takeover, with those rows as their prefix."""
    onset_weight: PositiveFloat = 1.0
    """Of a correction's lead-in and first rows. Only these show what to do about a mistake: the rest go on from it."""

    steps: PositiveInt = 9_000
    epochs: PositiveFloat | None = None
    """In place of `steps`. An epoch is the weighted count of the frames that may begin a chunk."""
    batch_size: PositiveInt = 64
    """For all processes together."""
    noise_draws: PositiveInt = 2
    """Noisy chunks for each pass through the backbone, each with its own time and prefix."""
    learning_rate: PositiveFloat = 2e-3
    warmup_share: Share = 0.02
    weight_decay: NonNegativeFloat = 0.05
    max_gradient_norm: PositiveFloat = 1.0
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    lora_rank: NonNegativeInt = 0
    """Above 0, the backbone is frozen and learns through adapters of this rank."""

    validation_share: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Of the episodes. Above 0, at least one is held out."""
    validate_every: PositiveInt = 500
    """Steps."""
    validation_batches: PositiveInt = 8

    no_prefix_share: Share = 0.3
    short_prefix_share: Share = 0.0
    """How often a prefix is cut to a half, which suits a quick link."""
    hidden_prefix_share: Share = 0.5
    """How often a prefix is hidden, but for its last `shown_prefix_rows`."""
    shown_prefix_rows: NonNegativeInt = 2
    prefix_jitter: NonNegativeFloat = 0.05
    prefix_drift: NonNegativeFloat = 0.15
    """Both are standard deviations, in the scale of the row at half the largest delay."""
    state_noise: NonNegativeFloat = 0.03
    rate_noise: NonNegativeFloat = 0.25
    """Standard deviations, in each state value's scale. The second is for velocities and efforts."""
    shown_state_noise: NonNegativeFloat = 0.0
    """Likewise, but actions are not measured from it. It keeps a model from knowing an episode by its poses."""
    rate_dropout: Share = 0.5
    """How often all of a sample's velocities and efforts are withheld."""
    auxiliary_weight: NonNegativeFloat = 1.0
    roughness_weight: NonNegativeFloat = 2.0
    """Of the error's second differences from row to row, which a robot feels as shaking."""
    linear_from: NonNegativeFloat = 0.0
    """Above 0, errors beyond this many scales count by their size and not its square, so surprises weigh less."""

    brightness: Share = 0.05
    """The largest offset, as a share of white."""
    contrast: Share = 0.1
    """The largest relative change."""
    channel_gain: Share = 0.05
    """The largest relative change of each colour."""
    mirror: bool = False
    """Show half of the samples with left and right exchanged. Not for a task in which the side matters."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    micro_batch_size: PositiveInt | None = None
    """The most samples that a process takes at once. Their gradients add up to the batch's."""
    activation_checkpointing: bool = False
    bfloat16: bool = True
    """Multiply matrices in bfloat16 if the processor has instructions for it. Weights stay float32."""
    compile: bool = True
    """Use torch.compile, which needs a C++ compiler, where `compiles` allows it."""
    threads: PositiveInt = 1
    save_every_s: NonNegativeFloat = 60.0

    cache: str = ""
    """A folder for prepared frames, which is kept, and which runs may share. By default the run has its own."""
    cache_gb: NonNegativeFloat = 100.0
    """The most that this run's images may take. The other episodes are read from their videos."""
    loader_threads: NonNegativeInt = 0
    """They prepare batches ahead. With none, the training thread does it."""

    @property
    def is_pretrained(self) -> bool:
        return bool(self.backbone or self.start_from)

    def for_model(self, config: ModelConfig) -> Self:
        """A full-size checkpoint takes the full size's defaults too."""
        unset = {name: value for name, value in FULL_SIZE_DEFAULTS.items() if name not in self.model_fields_set}
        return self.model_copy(update=unset) if config == PRESETS["xr2-5b"] else self

    def is_one_graph(self, processes: int) -> bool:
        """A graph of the whole step has no place for FSDP's hooks or for recomputed blocks."""
        return processes == 1 and not self.activation_checkpointing

    def compiles(self, processes: int) -> bool:
        return self.compile and self.is_one_graph(processes)

    def samples_at_once(self, processes: int) -> int:
        return min(self.batch_size // processes, self.micro_batch_size or self.batch_size)

    @model_validator(mode="after")
    def _adapts_what_was_learnt(self) -> Self:
        if self.lora_rank and not self.is_pretrained:
            raise ValueError("LoRA would freeze a random backbone. Give --backbone or --from")
        return self

    @model_validator(mode="before")
    @classmethod
    def _take_preset_defaults(cls, fields: Any) -> Any:
        return FULL_SIZE_DEFAULTS | fields if isinstance(fields, dict) and fields.get("model") == "xr2-5b" else fields

    @field_validator("model", mode="before")
    @classmethod
    def _look_up_preset(cls, model: object) -> object:
        if not isinstance(model, str):
            return model
        if model not in PRESETS:
            raise ValueError(f'"{model}" is not a preset. Choose from {", ".join(PRESETS)}')
        return PRESETS[model]

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        """A recipe from a user's values, with a bad one reported as an `InputError`."""
        if "steps" in options and options.get("epochs") is not None:
            raise InputError("both steps and epochs were given. Give one of them.")
        try:
            return cls(**options)
        except ValidationError as error:
            raise InputError(f"the training recipe is not valid: {describe(error)}.") from error
