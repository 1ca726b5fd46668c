"""The routes file: for each called AE title, who may call, which series to take, which model, and where to send."""

import ipaddress
import json
import re
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field, IPvAnyNetwork, ValidationError, model_validator

import mr2ct_models
from mr2ct.bundle.channels import Channels, Selector
from mr2ct.core.errors import UsageError, describe
from mr2ct.core.strict_model import StrictModel

if TYPE_CHECKING:
    from mr2ct.io.dicom.read.parts import Part

ONLY_MR = "Only MR images are converted."
MAX_ROUTES_BYTES = 2**20


def _matching(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


AeTitle = Annotated[str, _matching(r"[ -\[\]-~]{1,16}", "an AE title is 1 to 16 ASCII characters, without a backslash")]
Host = Annotated[str, _matching(r"[\w.-]+|[\w.]*:[\w.]*:[\w.:]*", "give a host name or IP address, without the port")]


class KnownCaller(StrictModel):
    """A calling AE title, and the address or network that it must call from."""

    ae_title: AeTitle
    address: IPvAnyNetwork | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_title(cls, given: Any) -> Any:
        return {"ae_title": given} if isinstance(given, str) else given


class Destination(StrictModel):
    """A storage SCP, and what it gets beside the CT. `certificate_name` stands in for `host` in its certificate."""

    ae_title: AeTitle
    host: Host
    port: int = Field(ge=1, le=65535)
    outline: bool = True
    checks: bool = False
    report: bool = False
    tls: bool = False
    certificate_name: Host | None = None

    def __str__(self) -> str:
        return f"{self.ae_title}@{self.host}:{self.port}"


class Route(Selector):
    """A way from callers to a model and on to destinations. Plain DICOMweb is one with no AE title."""

    ae_title: AeTitle | None = None
    model: str
    callers: tuple[KnownCaller, ...] = ()
    keys: tuple[str, ...] = ()
    tls: bool = False
    check_count: bool = True
    quiet_s: float | None = Field(None, ge=0.5, le=3600)
    channel_wait_s: float | None = Field(None, ge=0.5, le=86400)
    send_to: tuple[Destination, ...] = ()

    @property
    def uses_tls(self) -> bool:
        """Whether it receives or sends over TLS."""
        return self.tls or any(destination.tls for destination in self.send_to)

    def knows(self, ae_title: str, address: str) -> bool:
        """Whether this caller may use the route."""
        given = ipaddress.ip_address(address)
        given = getattr(given, "ipv4_mapped", None) or given
        return any(one.ae_title == ae_title and (not one.address or given in one.address) for one in self.callers)

    def rule_against(self, part: "Part", channels: Channels = ()) -> str | None:
        """The rule by which the route passes this part over, or None if it takes it. `channels` are its model's."""
        from mr2ct.io.channels import selects, why_no_channel

        if not selects(Selector(), part):
            return ONLY_MR
        for key in Selector.model_fields:
            if not selects(Selector(**{key: (value := getattr(self, key))}), part):
                return f"Route {self.ae_title} takes only {key} = {json.dumps(value, ensure_ascii=False)}."
        return why_no_channel(channels, part) if channels else None


class _RoutesFile(StrictModel):
    route: list[Route] = Field(min_length=1)


def read_routes(path: Path | None) -> dict[str, Route]:
    """The routes of a file, by called AE title."""
    if path is None:
        return {}
    routes: dict[str, Route] = {}
    models = mr2ct_models.names()
    for number, route in enumerate(_parse(path).route, 1):
        faults = {
            "has no ae_title": route.ae_title is None,
            "has the ae_title of an earlier route": route.ae_title in routes,
            "has a model's name as its ae_title": route.ae_title in models,
            "has a certificate_name without tls = true": any(
                one.certificate_name and not one.tls for one in route.send_to
            ),
            "lets nobody in: list its callers or keys": not (route.callers or route.keys),
            f"names an unknown model: choose one of {', '.join(models)}": route.model not in models,
        }
        if fault := next((fault for fault, found in faults.items() if found), None):
            raise UsageError(f"In the routes file {path.name}, route {number} {fault}.")
        routes[str(route.ae_title)] = route
    return routes


def _parse(path: Path) -> _RoutesFile:
    try:
        if path.stat().st_size > MAX_ROUTES_BYTES:
            raise UsageError(f"The routes file {path.name} is over {MAX_ROUTES_BYTES // 2**20} MiB.")
        return _RoutesFile.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise UsageError(f"The routes file {path} (MR2CT_ROUTES) cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"The routes file {path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        raise UsageError(f"The routes file {path.name} is wrong. {describe(error)}.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"The routes file {path.name} is not valid TOML: {error}.") from None
