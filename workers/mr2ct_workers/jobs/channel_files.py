"""A NIfTI file is a channel by its name, and an upload's files lose their names, which may be the patient's."""

from pathlib import PurePosixPath

from mr2ct.bundle.channels import Channels


class ChannelFileNames:
    """Gives the channel files of one upload names such as `3_water.nii`, with a number in place of the prefix."""

    def __init__(self, channels: Channels) -> None:
        self._channels = sorted(channels, key=lambda channel: -len(channel.name))  # `in-phase` before `phase`
        self._prefixes: dict[tuple[PurePosixPath, str], int] = {}
        self._given: set[str] = set()

    def stored_name(self, path: PurePosixPath) -> str | None:
        """The name to store a file under, or None if it is not named after a channel."""
        for channel in self._channels:
            from mr2ct.io.channels import file_prefix  # only a model with channels needs the imaging libraries here

            if (prefix := file_prefix(channel, path.name)) is not None:
                number = self._prefixes.setdefault((path.parent, prefix), len(self._prefixes))
                name = f"{number}_{channel.name}.nii"
                if name in self._given:
                    name = f"again{len(self._given)}_{channel.name}.nii"
                self._given.add(name)
                return name
        return None
