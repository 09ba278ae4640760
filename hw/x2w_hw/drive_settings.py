"""A profile's drives. `docs/drives.md` describes each field."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, StrictInt, model_validator

from x2w_hw.ros2.settings import Depth, Qos, Reliability, TopicName, TypeName
from x2w_hw.sections import Name, Number, Positive, Section

JOINT_STATE = "sensor_msgs/msg/JointState"
WHEELS = "wheels"
MAX_TOPICS = 16

FieldPath = Annotated[str, Field(pattern=r"^\w+(\.\w+)*$", max_length=200)]
FieldPaths = Annotated[tuple[FieldPath, ...], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]


class StateFields(Section):
    name: FieldPath
    position: FieldPath
    velocity: FieldPath
    effort: FieldPath | None = None
    temperature: FieldPaths = ()
    fault: FieldPaths = ()
    stamp: FieldPath | None = None


class CommandFields(Section):
    name: FieldPath | None = None
    position: FieldPath | None = None
    velocity: FieldPath | None = None
    effort: FieldPath | None = None
    stiffness: FieldPath | None = None
    damping: FieldPath | None = None
    stamp: FieldPaths = ()
    sequence: FieldPath | None = None

    @model_validator(mode="after")
    def _impedance_is_whole(self) -> Self:
        if self.stiffness and not (self.position and self.velocity and self.effort and self.damping):
            raise ValueError("a command with stiffness needs position, velocity, effort and damping too")
        return self


class StateQos(Qos):
    depth: Depth = 10
    """So that publishers that share a topic don't crowd each other out."""


class CommandQos(Qos):
    reliability: Reliability = "reliable"
    """Either kind of subscriber hears a reliable writer."""


class Topic(Section):
    topic: TopicName
    type: TypeName = JOINT_STATE
    joints: Annotated[tuple[Name, ...], Field(min_length=1)] | None = None
    """Joints, groups, single wheels or "wheels". None is all."""

    def columns(self, groups: Mapping[str, str]) -> list[int]:
        """In the order of `joints`. `groups` has the group of each drive, in the order of their columns."""
        columns = [] if self.joints else list(range(len(groups)))
        for chosen in self.joints or ():
            if not (found := [column for column, drive in enumerate(groups.items()) if chosen in drive]):
                raise ValueError(f'{self.topic} lists "{chosen}", which is no joint, group or wheel')
            columns += [list(groups).index(chosen)] if chosen in groups else found
        return columns


class StateTopic(Topic):
    qos: StateQos = StateQos()
    fields: StateFields = StateFields(
        name="name", position="position", velocity="velocity", effort="effort", stamp="header.stamp"
    )
    max_temperature: Number | None = None
    healthy_codes: Annotated[tuple[StrictInt, ...], Field(min_length=1)] = (0,)

    @model_validator(mode="after")
    def _limit_has_a_field(self) -> Self:
        if bool(self.fields.temperature) != (self.max_temperature is not None):
            raise ValueError(f"{self.topic} needs both fields.temperature and max_temperature, or neither")
        return self


class CommandTopic(Topic):
    qos: CommandQos = CommandQos()
    # Effort stays empty unless it is asked for: some drivers add a JointState's, and others take it for a limit.
    fields: CommandFields = CommandFields(
        name="name", position="position", velocity="velocity", stamp=("header.stamp",)
    )
    constants: dict[FieldPath, StrictBool | StrictInt | Number | Name] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _order_is_given(self) -> Self:
        if not self.fields.name and not self.joints:
            raise ValueError(f"{self.topic} has no fields.name, so `joints` must give the order of its values")
        return self


class DriveSettings(Section):
    kind: Literal["simulator", "ros2"]
    timeout_s: Positive | None = None
    """None if the drives follow their last command for ever."""
    on_timeout: Literal["hold", "limp"]
    state_timeout_s: Annotated[float, Field(strict=True, gt=0, le=0.5)] = 0.05
    packages: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    wheel_angle_span: Positive | None = None
    state: Annotated[tuple[StateTopic, ...], Field(max_length=MAX_TOPICS)] = ()
    command: Annotated[tuple[CommandTopic, ...], Field(max_length=MAX_TOPICS)] = ()

    @model_validator(mode="after")
    def _topics_agree(self) -> Self:
        topics = [entry.topic for entry in (*self.state, *self.command)]
        if self.kind == "simulator" and topics:
            raise ValueError('topics need kind = "ros2". To simulate such a robot, pass --sim or --devices')
        if self.kind == "ros2" and not (self.state and self.command):
            raise ValueError("ROS 2 drives need a [[drives.state]] and a [[drives.command]], each with a `topic`")
        if twice := [topic for topic in topics if topics.count(topic) > 1]:
            raise ValueError(f"the topic {twice[0]} stands twice. Give it one entry")
        return self

    def require_topics_for(self, groups: Mapping[str, str], joint_count: int) -> None:
        """Each drive has one state topic, and one command topic that can move it. Wheels follow the joints."""
        if self.kind == "simulator":
            return
        for side, entries in (("state", self.state), ("command", self.command)):
            columns = [column for entry in entries for column in entry.columns(groups)]
            for column, name in enumerate(groups):
                if (count := columns.count(column)) != 1:
                    raise ValueError(f'"{name}" is in {count} of the drives\' {side} topics, and must be in one')
        for command in self.command:
            columns = command.columns(groups)
            if min(columns) < joint_count and not command.fields.position:
                raise ValueError(f"{command.topic} commands joints, so it needs fields.position")
            if max(columns) >= joint_count and not command.fields.velocity:
                raise ValueError(f"{command.topic} commands wheels, so it needs fields.velocity")
