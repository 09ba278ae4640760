"""Which robot a dataset shows, and so which robot will accept a checkpoint that is trained on it."""

from dataclasses import replace

from x2w_episodes import corpus
from x2w_episodes.reader import Dataset
from x2w_episodes.schema import Schema
from x2w_hw.profile import STAND_IN_NAME, Profile
from x2w_proto.errors import InputError
from x2w_proto.layout import Layout


def robot_schema(dataset: Dataset, profile: Profile | None) -> Schema:
    """The dataset's schema under the profile's name. Values that have no names take the profile's, in order."""
    schema, info = dataset.schema, dataset.info
    if profile is None:
        if not (info.has_names and schema.robot):
            raise InputError(
                f"{dataset.path} does not name its {'robot' if info.has_names else 'joints'} as a profile does, so no "
                "robot would accept the checkpoint. Give --robot PROFILE, with the joints in the dataset's order."
            )
        return schema
    if schema.robot == STAND_IN_NAME != profile.name:
        raise InputError(
            f'{dataset.path} shows the stand-in, and {profile.path} describes "{profile.name}". '
            "Leave out --robot, or record a dataset with that profile."
        )
    if info.has_names:
        return replace(schema, robot=profile.name)
    layout = profile.layout
    has, needs = _widths(schema), _widths(layout)
    if info.is_corpus:
        has, needs = _parts(corpus.LAYOUT), _parts(layout)
    if has != needs:
        raise InputError(f"{dataset.path} has {has}, but {profile.path} has {needs}. Give that robot's own profile.")
    return replace(schema, robot=profile.name, state_names=layout.state_names, action_names=layout.action_names)


def _widths(named: Schema | Layout) -> str:
    return f"{len(named.state_names)} state and {len(named.action_names)} action values"


def _parts(layout: Layout) -> str:
    return f"{len(layout.joints)} joints, {len(layout.hands)} hands and {len(layout.wheels)} wheels"
